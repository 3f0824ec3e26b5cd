//! `init` and `import`, and the results section of a course's own README.

use std::fs;
use std::process::Command;

use serde_json::json;

use crate::support::{Course, SCALE, column, passed, run};

/// From three commits of the public course `cuda-ai-2026`, with the names replaced. The figures are its instructor's.
const PUBLISHED: [&str; 3] = [
    include_str!("fixtures/published/mid-term.md"),
    include_str!("fixtures/published/passed-then-failed.md"),
    include_str!("fixtures/published/end-of-term.md"),
];
const TWO_GROUPS: &str = include_str!("fixtures/tables.md");
const HEAD: &str = "## scale\n|Group|Name|Result|Rank|\n|-|-|-|-|\n";

fn table_rows(page: &str) -> Vec<&str> {
    page.lines()
        .filter(|line| {
            line.starts_with('|') || line.contains("Passed:") || line.contains("Maximum")
        })
        .collect()
}

#[test]
fn published_tables_come_back_row_for_row_however_they_were_saved() {
    for page in PUBLISHED {
        for saved in [
            page.into(),
            format!("\u{feff}{}", page.replace('\n', "\r\n")),
        ] {
            let course = Course::none();
            course.run(&["init"]);
            course.write("old.md", saved);
            let import = course.json(&["import", "old.md"]);
            assert!(
                import["totals"].as_u64() > Some(10) && import["differences"] == json!([]),
                "{import}"
            );
            assert_eq!(
                table_rows(&course.run(&["report", "--format", "markdown"]).out),
                table_rows(page)
            );
            assert_eq!(course.json(&["import", "old.md"])["added"], 0);
        }
    }
}

#[test]
fn several_groups_count_apart() {
    let course = Course::new();
    course.write("old.md", TWO_GROUPS);
    assert!(course.run(&["import", "old.md"]).out.contains("4 of 4"));
    assert_eq!(
        table_rows(&course.read("results/README.md")),
        table_rows(TWO_GROUPS)
    );
    course.write("course.toml", "scoring.rank_points = 10");
    assert!(
        course
            .run(&["import", "old.md"])
            .err
            .contains("`one/example_lapsed` was published as 1 passed and 31")
    );
}

#[test]
fn imported_ranks_stay_and_imported_times_wait_for_a_retiming() {
    let course = Course::new();
    course.write(
        "old.md",
        format!("{HEAD}|default|c|0.5000|7|\n|default|b|0.5000|2|"),
    );
    course.run(&["import", "old.md", "--hardware", "the old server"]);
    assert_eq!(course.board("position"), "2 1");
    assert!(
        course
            .read("results/README.md")
            .contains("on the old server (imported)")
    );

    ["a", "b", "c"]
        .into_iter()
        .for_each(|student| course.submit(student, ""));
    assert_eq!(
        column(&course.json(&["grade"])["results"], "provisional"),
        "true true true"
    );
    assert_eq!(course.board("imported"), "true true");
    course.run(&["grade", "--retime"]);
    assert_eq!(
        [course.board("rank"), course.board("imported")],
        ["8 2 7", "false false false"]
    );
}

#[test]
fn a_faulty_table_is_quoted_and_nothing_is_imported() {
    let course = Course::new();
    for (rest, words) in [
        ("|default|b|fast|1|", "`fast` is not a result"),
        ("|default|b|0.5|0|", "`0` is not a Rank"),
        ("|default|../b|0.5|2|", "cannot be a student's folder"),
        ("|default|a|0.5|2|", "second row"),
        ("|default|b|0.5|", "lacks a cell"),
        (
            &HEAD.replace("scale", "9_absent"),
            "no task of the course has the folder `9_absent`",
        ),
    ] {
        course.write("old.md", format!("{HEAD}|default|a|0.5|1|\n{rest}\n"));
        let ran = course.run(&["import", "old.md"]);
        ran.refused(words);
        ran.refused("old.md:5:");
    }
    course.write("old.md", "# Our course");
    course
        .run(&["import", "old.md"])
        .refused("no results tables");
    assert!(!course.root.join("results").exists());
}

/// A course with the tasks `scale` and `other`, and a page in which `TABLE` stands for a table's first two lines.
fn with_page(page: &str) -> Course {
    let course = Course::new();
    course.write("specs/other.toml", SCALE);
    course.write(
        "old.md",
        page.replace("TABLE", HEAD.trim_start_matches("## scale\n").trim_end()),
    );
    course
}

#[test]
fn import_reads_what_github_shows() {
    let both = "TABLE\n|g|a|0.1|1|\n|g|b|0.2|2|\n";
    for page in [
        format!("## other\n\nscale\n-----\n{both}"),
        format!("## other\n\n<h2 align=center>scale (9 elements)</h2>\n\n{both}"),
        format!("## [`scale`](specs/scale.toml) ##\n<details><summary>Results</summary>\n\n{both}\n</details>"),
        format!("## scale\n|Size|Limit|\n|-|-|\n|9|0.5|\n\nKeep |x - y| below 0.5 |x|.\n{both}Passed: 2"),
        format!("## scale\n{both}\n<!--\n## other\nTABLE\n|g|old|0.1|1|\n-->\n\n````\n```\nTABLE\n|g|old|0.1|1|\n````"),
        format!("## scale\n{both}\nAn example:\n\n    |Group|Name|Result|Rank|\n    |-|-|-|-|\n    |g|old|0.1|1|"),
        "## scale\nTABLE\n|g|`a`|*0.1*|__1__|\n|g|[b](https://example.com)|<b>0.2</b>|2| <!-- again -->".into(),
        "## scale\nTABLE\n|g|![face](a.png) a[^1]|0.1|1|\n|g|&#98;&nbsp;<br>|0.2|2|\n\n[^1]: A note".into(),
        "## scale\n> Rank|Name|Group|Result\n> -|-|-|-\n> 1|a|g|0.1\n> 2|b|g|0.2".replace("-|-|-|-", ":-|:-|:-|-:"),
        "## scale\nTABLE\n|g|a|0.1|1|\n|||||\nTABLE\n|g|b|0.2|2|".into(),
        "## scale\nTABLE\n|g|a|0.1|1|\n\nThe evening group:\n\nTABLE\n|h|b|0.2|2|".into(),
    ] {
        let course = with_page(&page);
        let ran = course.run(&["import", "old.md"]);
        assert!(ran.out.starts_with("Read 2 results of 1 task;"), "{page}\n{ran:?}");
        let rows = &course.json(&["report", "scale"])["tasks"][0]["rows"];
        assert_eq!(
            ["student", "seconds", "rank"].map(|field| column(rows, field)),
            ["a b", "0.1 0.2", "1 2"],
            "{page}"
        );
    }
}

#[test]
fn import_refuses_what_it_would_drop_or_misplace() {
    for (rest, words) in [
        ("<!-- again -->\n|g|b|0.2|2|", "shows it as plain text"),
        ("<!-- again --> |g|b|0.2|2|", "shows it as plain text"),
        ("\n|g|b|0.2|2|", "shows it as plain text"),
        ("\n|g|b|0.2|2|\n---", "shows it as plain text"),
        (
            "### Retakes\ng | b | TEST FAILED | -",
            "shows it as plain text",
        ),
        (
            "## other\n|Group|Name|Result|Rank|\n|-|-|-|\n|g|b|0.2|2|",
            "shows it as plain text",
        ),
        (
            "## other\n<details>\nTABLE\n|g|b|0.2|2|",
            "shows it as plain text",
        ),
        ("\n    |g|b|0.2|2|", "shows them as code"),
        ("|g|b|0.2|2||g|c|0.3|3|", "more cells"),
        ("|g|~~b~~|0.2|2|", "struck out"),
        ("|g|b|0.2<sup>1</sup>|2|", "is not a result"),
        ("other\n|g|b|0.2|2|", "lacks a cell"),
        (
            "## other\n|Group|Student|Result|Rank|\n|-|-|-|-|",
            "lacks one of the columns",
        ),
        (
            "## other\n|g|b|0.2|2|\n|-|-|-|-|",
            "lacks one of the columns",
        ),
        (
            "## other\n|Group|Name|Result|Result|Rank|\n|-|-|-|-|-|",
            "two columns named Result",
        ),
        (
            "## other\n<table><tr><td>g<td>b<td>0.2<td>2</table>",
            "written in HTML",
        ),
        ("\n**other**\n\nTABLE\n|h|b|0.2|2|", "another task"),
        (
            "\n<details><summary>Last year</summary>\n\nTABLE\n|g|b|0.2|2|",
            "another task",
        ),
    ] {
        let course = with_page(&format!("## scale\nTABLE\n|g|a|0.1|1|\n{rest}\n"));
        let ran = course.run(&["import", "old.md"]);
        assert!(
            ran.status == 2 && ran.err.contains(words),
            "{rest}\n{ran:?}"
        );
        assert!(!course.root.join("results").exists());
    }
    with_page("TABLE\n|g|a|0.1|1|")
        .run(&["import", "old.md"])
        .refused("has no heading");

    let course = with_page("## scale\nTABLE\n|g|a|0.1|1|");
    course.write("course.toml", "groups = ['h']");
    assert!(
        course
            .run(&["import", "old.md"])
            .err
            .contains("`g/a` is imported, but will not count")
    );
}

#[test]
fn grade_rewrites_the_results_section_and_no_other_byte() {
    let course = Course::new();
    course.write("course.toml", "readme = 'README.md'\nrounds = 1");
    course.submit("a", "");
    let (before, after) = (
        "\u{feff}# Course  \r\n```\r\n# Results\r\n```\r\n",
        "\r\n# Office hours\r\n|Day|Room|\r\n|-|-|",
    );
    let page = format!(
        "{before}{}{after}",
        format!("# Results\n{HEAD}|default|a|9.0000|3|\n").replace('\n', "\r\n")
    );
    course.write("README.md", &page);
    course.run(&["grade"]).refused("runner import README.md");
    course.run(&["import", "README.md"]);
    assert_eq!(course.read("README.md"), page);

    for _ in 0..2 {
        course.run(&["grade", "--retime"]);
        let page = course.read("README.md");
        let section = page
            .strip_prefix(before)
            .unwrap()
            .strip_suffix(after)
            .unwrap();
        assert!(
            section.starts_with("<!--")
                && !section.contains("9.0000")
                && !section.replace("\r\n", "").contains('\n')
        );
        assert_eq!(
            table_rows(section),
            table_rows(&course.read("results/README.md"))
        );
    }

    let not_utf8 = b"# \xca\xf3\xf0\xf1";
    let file = course.write("README.md", not_utf8);
    course.run(&["report", "--write-tables"]);
    assert!(
        fs::read(file)
            .unwrap()
            .starts_with(&[not_utf8, &b"\n\n<!--"[..]].concat())
    );

    for (rest, words) in [
        (
            format!("Our own words.\n\n{HEAD}"),
            "other text stands between",
        ),
        (
            format!("### Retakes are in May\n{HEAD}"),
            "other text stands between",
        ),
        (
            format!("[rules]: https://example.com\n\n{HEAD}"),
            "other text stands between",
        ),
        (
            format!("<!-- Our own words. -->\n{HEAD}"),
            "other text stands between",
        ),
        (
            HEAD.replace("Rank|", "Rank|Comment|")
                .replace("|-|\n", "|-|-|\n"),
            "a column that would be lost",
        ),
    ] {
        let page = format!("{HEAD}|default|a|9.0000|3|\n\n{rest}");
        course.write("README.md", &page);
        course.run(&["grade"]).refused(words);
        assert_eq!(course.read("README.md"), page);
    }
}

#[test]
fn only_a_new_course_shares_positions() {
    let (new, with_students, with_tables) = (Course::none(), Course::none(), Course::none());
    with_students.write("default/1_gelu_omp/example_naive/gelu_omp.cpp", "");
    with_tables.write("README.md", PUBLISHED[0]);
    for (course, ties) in [
        (new, "shared"),
        (with_students, "strict"),
        (with_tables, "strict"),
    ] {
        course.run(&["init"]);
        assert_eq!(
            course.json(&["report", "gelu_omp"])["tasks"][0]["ties"],
            ties
        );
    }
}

#[test]
fn init_makes_a_course_in_which_a_student_can_start() {
    let course = Course::none();
    assert!(
        course
            .run(&["init", "--install-from", "https://example.com/runner.git"])
            .err
            .is_empty()
    );
    assert!(
        course
            .read(".github/workflows/grade.yml")
            .contains("INSTALL: \"--git https://example.com/runner.git\"")
    );
    assert!(
        course.root.join("specs/gelu_omp.toml").is_file() && !course.root.join("kernels").exists()
    );
    passed(
        &course
            .run(&[
                "check",
                "gelu_omp",
                "--student",
                "REF",
                "--quick",
                "--format",
                "json",
            ])
            .result(),
    );

    course.write("course.toml", "title = 'Ours'");
    course.write(".github/workflows/grade.yml", "ours");
    assert_eq!(
        column(&course.json(&["init"])["files"], "created"),
        "false false false"
    );
    assert_eq!(
        [
            course.read("course.toml"),
            course.read(".github/workflows/grade.yml")
        ],
        ["title = 'Ours'", "ours"]
    );
}

#[test]
fn init_adopts_a_repository_where_it_lies() {
    for top in ["", "hand ins/"] {
        let course = Course::none();
        course.write(
            format!("{top}morning/1_gelu_omp/example_naive/gelu_omp.cpp"),
            "",
        );
        course.write(
            format!("{top}evening/2_gelu_cuda/example_careless/gelu_cuda.cu"),
            "",
        );
        course.write("slides/one.md", "");
        course.write("README.md", "# Ours");
        let init = course.json(&["init"]);
        assert_eq!(
            (&init["tasks"], &init["students"]),
            (&json!(["gelu_omp", "gelu_cuda"]), &json!(2))
        );
        assert_eq!(course.read("README.md"), "# Ours");
        assert!(!course.read("course.toml").contains("readme"));
        assert_eq!(
            course.json(&["init", "--task", "sort"])["tasks"],
            json!(["gelu_omp", "gelu_cuda", "sort"])
        );
    }
}

#[test]
fn init_finds_built_in_tasks_under_any_number() {
    let course = Course::none();
    for folder in [
        "07-gelu_omp/a",
        "07-gelu_omp/b",
        "8_gelu_omp/c",
        "2. sort/a",
        "gelu_cuda/a",
        "3_radix_sort/a",
    ] {
        course.write(format!("morning/{folder}/source"), "");
    }
    course.write("README.md", HEAD.replace("scale", "10_softmax_cuda"));
    let ran = course.run(&["init", "--format", "json"]);
    assert_eq!(
        ran.json()["tasks"],
        json!(["sort", "gelu_omp", "softmax_cuda", "gelu_cuda"])
    );
    assert!(
        ran.err
            .contains("goes by both `07-gelu_omp` and `8_gelu_omp`"),
        "{ran:?}"
    );

    course.write("morning/11_top_k/d/source", "");
    assert_eq!(course.json(&["init", "--task", "top_k"])["students"], 3);
    let folders = column(&course.json(&["list"])["tasks"], "folder");
    assert_eq!(
        folders,
        "2. sort 07-gelu_omp 10_softmax_cuda 11_top_k gelu_cuda"
    );
}

#[test]
fn completions_offer_the_commands_and_their_options() {
    let course = Course::none();
    let script = course.write("runner.bash", course.run(&["completions", "bash"]).out);
    let offered = |words: &str| {
        let call = format!(
            "source \"$0\"; COMP_WORDS=({words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1)); \
             _runner runner \"${{COMP_WORDS[-1]}}\" \"${{COMP_WORDS[-2]}}\"; echo \"${{COMPREPLY[*]}}\""
        );
        run(Command::new("bash").arg("-c").arg(call).arg(&script)).out
    };
    assert_eq!(
        [offered("runner i"), offered("runner grade --ret")],
        ["init import\n", "--retime\n"]
    );
    assert!(!offered("runner ''").contains("worker"));
}

#[test]
#[ignore = "needs actionlint"]
fn with_tools_the_workflows_pass_actionlint() {
    let course = Course::none();
    course.run(&["init", "--install-from", "https://example.com/runner.git"]);
    for folder in [course.root.to_str().unwrap(), env!("CARGO_MANIFEST_DIR")] {
        let files = [
            ".github/workflows/grade.yml",
            ".github/workflows/pull-requests.yml",
        ];
        let ran = run(Command::new("actionlint").args(files).current_dir(folder));
        assert_eq!(ran.status, 0, "{ran:?}");
    }
}
