//! The pages in a real browser.

use std::process::Command;

use super::setup::{WRITE_FEEDBACK, WRITE_SITE, graded, imported};
use crate::support::{Run, in_package};

#[test]
#[ignore = "needs Chromium and Playwright"]
fn with_tools_the_site_works_in_a_browser() {
    let with_odd_names = imported();
    with_odd_names.succeeds(WRITE_SITE);
    let with_points = graded();
    with_points.succeeds(WRITE_SITE);
    with_points.succeeds(WRITE_FEEDBACK);

    Command::new("python3")
        .arg(in_package("runner/tests/browse.py"))
        .arg(with_odd_names.path("site"))
        .arg(with_points.path("site"))
        .arg(with_points.outside("feedback"))
        .succeeds();
}
