//! `import`, and the results section of a course's own README.

use std::fs;

use serde_json::json;

use crate::support::{Course, Json, RIGHT, SCALE, Text, Transcript, saved_on_windows, utf16};

/// From three commits of the public course `cuda-ai-2026`, with the names replaced.
/// The figures are its instructor's.
const PUBLISHED: [&str; 3] = [
    include_str!("fixtures/published/mid-term.md"),
    include_str!("fixtures/published/passed-then-failed.md"),
    include_str!("fixtures/published/end-of-term.md"),
];

/// The first two lines of a table of results.
const COLUMNS: &str = "|Group|Name|Result|Rank|\n|-|-|-|-|";

/// The start of the results of `scale`, up to their first row.
const HEAD: &str = "## scale\n|Group|Name|Result|Rank|\n|-|-|-|-|\n";

/// The lines of a page that hold results.
fn table_rows(page: &str) -> Vec<&str> {
    let holds_results =
        |line: &&str| line.starts_with('|') || line.contains("Passed:") || line.contains("Maximum");
    page.lines().filter(holds_results).collect()
}

/// A course with the tasks `scale` and `other`, and `page` in `old.md`.
/// In the page, `TABLE` stands for [`COLUMNS`].
fn with_page(page: &str) -> Course {
    let course = Course::new();
    course.write("specs/other.toml", SCALE);
    course.write("old.md", page.replace("TABLE", COLUMNS));
    course
}

#[test]
fn published_tables_come_back_row_for_row_however_they_were_saved() {
    for page in PUBLISHED {
        for saved in [page.to_owned(), saved_on_windows(page)] {
            let course = Course::none();
            course.succeeds("init");
            course.write("old.md", saved);

            let import = course.json("import old.md");
            assert!(import["totals"].number() > 10.0, "{import}");
            assert_eq!(import["differences"], json!([]));
            let report = course.succeeds("report --format markdown").out;
            assert_eq!(table_rows(&report), table_rows(page));
            assert_eq!(course.json("import old.md")["added"], 0);
        }
    }
}

#[test]
fn several_groups_count_apart() {
    let page = include_str!("fixtures/tables.md");
    let course = Course::new();
    course.write("old.md", page);
    course.succeeds("import old.md").out.assert_has("4 of 4");
    assert_eq!(
        table_rows(&course.read("results/README.md")),
        table_rows(page)
    );

    course.configure("scoring.rank_points = 10");
    let warnings = course.succeeds("import old.md").err;
    warnings.assert_has("`one/example_lapsed` was published as 1 passed and 31");
}

#[test]
fn imported_ranks_stay_and_imported_times_wait_for_a_retiming() {
    let course = Course::new();
    course.write(
        "old.md",
        format!("{HEAD}|default|c|0.5000|7|\n|default|b|0.5000|2|"),
    );
    course.succeeds("import old.md --hardware 'the old server'");
    assert_eq!(course.board("position"), "2 1");
    let tables = course.read("results/README.md");
    tables.assert_has("on the old server (imported)");

    course.submit_right(&["a", "b", "c"]);
    assert_eq!(course.grade().column("provisional"), "true true true");
    assert_eq!(course.board("imported"), "true true");

    course.succeeds("grade --retime");
    assert_eq!(course.board("rank"), "8 2 7");
    assert_eq!(course.board("imported"), "false false false");
}

#[test]
fn a_faulty_table_is_quoted_and_nothing_is_imported() {
    let course = Course::new();
    let mut transcript = Transcript::default();
    let mut refuses = |rest: &str, words: &str| {
        course.write("old.md", format!("{HEAD}|default|a|0.5|1|\n{rest}\n"));
        let reason = transcript.refusal(rest, course.run("import old.md"));
        reason.assert_has(words).assert_has("old.md:5:");
    };
    refuses("|default|b|fast|1|", "`fast` is not a result");
    refuses("|default|b|0.5|0|", "`0` is not a Rank");
    refuses("|default|../b|0.5|2|", "cannot be a student's folder");
    refuses("|default|a|0.5|2|", "second row");
    refuses("|default|b|0.5|", "lacks a cell");
    refuses(
        &HEAD.edited("scale", "9_absent"),
        "has the folder `9_absent`",
    );
    transcript.assert_matches("import_faulty_tables");

    course.write("old.md", "# Our course");
    course.run("import old.md").refused("no results tables");
    course.assert_absent("results");
}

#[test]
fn import_reads_what_github_shows() {
    const BOTH: &str = "TABLE\n|g|a|0.1|1|\n|g|b|0.2|2|\n";
    const OLD: &str = "TABLE\n|g|old|0.1|1|\n";
    for page in [
        // Headings of each kind.
        format!("## other\n\nscale\n-----\n{BOTH}"),
        format!("## other\n\n<h2 align=center>scale (9 elements)</h2>\n\n{BOTH}"),
        format!(
            "## [`scale`](specs/scale.toml) ##\n\
             <details><summary>Results</summary>\n\n{BOTH}\n</details>"
        ),
        // Tables that are not results, or not shown as tables.
        format!(
            "## scale\n|Size|Limit|\n|-|-|\n|9|0.5|\n\n\
             Keep |x - y| below 0.5 |x|.\n{BOTH}Passed: 2"
        ),
        format!("## scale\n{BOTH}\n<!--\n## other\n{OLD}-->\n\n````\n```\n{OLD}````"),
        format!(
            "## scale\n{BOTH}\nAn example:\n\n    \
             |Group|Name|Result|Rank|\n    |-|-|-|-|\n    |g|old|0.1|1|"
        ),
        // Markup in cells.
        "## scale\nTABLE\n|g|`a`|*0.1*|__1__|\n\
         |g|[b](https://example.com)|<b>0.2</b>|2| <!-- again -->"
            .into(),
        "## scale\nTABLE\n|g|![face](a.png) a[^1]|0.1|1|\n\
         |g|&#98;&nbsp;<br>|0.2|2|\n\n[^1]: A note"
            .into(),
        // Other layouts.
        "## scale\n> Rank|Name|Group|Result\n> :-|:-|:-|-:\n> 1|a|g|0.1\n> 2|b|g|0.2".into(),
        "## scale\nTABLE\n|g|a|0.1|1|\n|||||\nTABLE\n|g|b|0.2|2|".into(),
        "## scale\nTABLE\n|g|a|0.1|1|\n\nThe evening group:\n\nTABLE\n|h|b|0.2|2|".into(),
    ] {
        println!("{page}");
        let course = with_page(&page);
        let printed = course.succeeds("import old.md");
        printed.out.assert_starts_with("Read 2 results of 1 task;");

        let rows = &course.json("report scale")["tasks"][0]["rows"];
        assert_eq!(rows.column("student"), "a b");
        assert_eq!(rows.column("seconds"), "0.1 0.2");
        assert_eq!(rows.column("rank"), "1 2");
    }
}

#[test]
fn import_refuses_what_it_would_drop_or_misplace() {
    let mut transcript = Transcript::default();
    let mut refusal_of = |rest: &str| {
        let course = with_page(&format!("## scale\nTABLE\n|g|a|0.1|1|\n{rest}\n"));
        let reason = transcript.refusal(rest, course.run("import old.md"));
        course.assert_absent("results");
        reason
    };
    for rest in [
        "<!-- again -->\n|g|b|0.2|2|",
        "<!-- again --> |g|b|0.2|2|",
        "\n|g|b|0.2|2|",
        "\n|g|b|0.2|2|\n---",
        "### Retakes\ng | b | TEST FAILED | -",
        "## other\n|Group|Name|Result|Rank|\n|-|-|-|\n|g|b|0.2|2|",
        "## other\n<details>\nTABLE\n|g|b|0.2|2|",
    ] {
        refusal_of(rest).assert_has("shows it as plain text");
    }
    refusal_of("\n    |g|b|0.2|2|").assert_has("shows them as code");
    refusal_of("|g|b|0.2|2||g|c|0.3|3|").assert_has("more cells");
    refusal_of("|g|~~b~~|0.2|2|").assert_has("struck out");
    refusal_of("|g|b|0.2<sup>1</sup>|2|").assert_has("is not a result");
    refusal_of("other\n|g|b|0.2|2|").assert_has("lacks a cell");
    refusal_of("## other\n|Group|Student|Result|Rank|\n|-|-|-|-|")
        .assert_has("lacks one of the columns");
    refusal_of("## other\n|g|b|0.2|2|\n|-|-|-|-|").assert_has("lacks one of the columns");
    refusal_of("## other\n|Group|Name|Result|Result|Rank|\n|-|-|-|-|-|")
        .assert_has("two columns named Result");
    refusal_of("## other\n<table><tr><td>g<td>b<td>0.2<td>2</table>").assert_has("written in HTML");
    refusal_of("\n**other**\n\nTABLE\n|h|b|0.2|2|").assert_has("another task");
    refusal_of("\n<details><summary>Last year</summary>\n\nTABLE\n|g|b|0.2|2|")
        .assert_has("another task");
    transcript.assert_matches("import_misplaced_rows");

    let without_heading = with_page("TABLE\n|g|a|0.1|1|");
    without_heading
        .run("import old.md")
        .refused("has no heading");
}

#[test]
fn import_warns_of_a_group_that_the_course_leaves_out() {
    let course = with_page("## scale\nTABLE\n|g|a|0.1|1|");
    course.configure("groups = ['h']");
    let warnings = course.succeeds("import old.md").err;
    warnings.assert_has("`g/a` is imported, but will not count");
}

/// A course that keeps its tables in its own README, and in which `a` has handed in.
fn with_own_readme() -> Course {
    let course = Course::new();
    course.configure("readme = 'README.md'");
    course.submit("a", RIGHT);
    course
}

#[test]
fn grade_rewrites_the_results_section_and_no_other_byte() {
    let before = "\u{feff}# Course  \r\n```\r\n# Results\r\n```\r\n";
    let after = "\r\n# Office hours\r\n|Day|Room|\r\n|-|-|";
    let results = format!("# Results\n{HEAD}|default|a|9.0000|3|\n").replace('\n', "\r\n");
    let page = format!("{before}{results}{after}");
    let course = with_own_readme();
    course.write("README.md", &page);
    course.run("grade").refused("runner import README.md");
    course.succeeds("import README.md");
    assert_eq!(course.read("README.md"), page);

    for _ in 0..2 {
        course.succeeds("grade --retime");
        let page = course.read("README.md");
        let section = page.strip_prefix(before).unwrap();
        let section = section.strip_suffix(after).unwrap();
        section.assert_starts_with("<!--").assert_lacks("9.0000");
        section.replace("\r\n", "").assert_lacks("\n");
        assert_eq!(
            table_rows(section),
            table_rows(&course.read("results/README.md"))
        );
    }

    let not_utf8 = b"# \xca\xf3\xf0\xf1";
    let file = course.write("README.md", not_utf8);
    course.succeeds("report --write-tables");
    let written = fs::read(file).unwrap();
    assert!(
        written
            .strip_prefix(not_utf8)
            .unwrap()
            .starts_with(b"\n\n<!--")
    );
}

#[test]
fn grade_refuses_a_results_section_in_which_other_text_would_be_lost() {
    let course = with_own_readme();
    let table = format!("{HEAD}|default|a|9.0000|3|\n");
    course.write("README.md", &table);
    course.succeeds("import README.md");

    let refuses = |rest: &str, words: &str| {
        let page = format!("{table}\n{rest}");
        course.write("README.md", &page);
        course.run("grade").refused(words);
        assert_eq!(course.read("README.md"), page);
    };
    for between in [
        "Our own words.\n\n",
        "### Retakes are in May\n",
        "[rules]: https://example.com\n\n",
        "<!-- Our own words. -->\n",
    ] {
        refuses(&format!("{between}{HEAD}"), "other text stands between");
    }
    let wider = "## scale\n|Group|Name|Result|Rank|Comment|\n|-|-|-|-|-|\n";
    refuses(wider, "a column that would be lost");
}

#[test]
fn a_readme_in_utf16_is_imported_and_never_written_into() {
    let page = saved_on_windows(&format!(
        "## 1_gelu_omp\n{COLUMNS}\n|default|пример|0.5|3|\n"
    ));
    let bytes = utf16(&page, u16::to_le_bytes);
    let course = Course::none();
    let file = course.write("README.md", &bytes);
    assert_eq!(course.json("init")["tasks"], json!(["gelu_omp"]));

    course.succeeds("import README.md");
    assert_eq!(course.board("student"), "пример");
    assert_eq!(course.board("rank"), "3");

    course.run("report --write-tables").refused("UTF-16");
    assert_eq!(fs::read(file).unwrap(), bytes);
}
