//! When work arrives, and whose it is: merges, pulls, moves, and a git that cannot tell.

use std::fs;

use crate::support::{Course, SCALE, WRONG, column, run, scale_cpp};

const FOLDER: &str = "student-submissions/default/scale";

/// A repository whose deadline is the 10th.
fn course() -> Course {
    let course = Course::new();
    course.write(
        "course.toml",
        "rounds = 1\ndeadlines.scale = 2020-01-10T23:59:59Z\n",
    );
    course.git(&["init", "-b", "main"]);
    course.commit_on(1);
    course
}

fn hand_in(course: &Course, student: &str, change: &str, day: usize) {
    course.submit(student, change);
    course.commit_on(day);
}

/// Leaves a branch `topic`, on which `student` has dated their work on the 2nd.
fn back_dated_topic(course: &Course, student: &str) {
    course.git(&["switch", "--create", "topic"]);
    hand_in(course, student, "", 2);
    course.git(&["switch", "main"]);
}

#[track_caller]
fn ranks(course: &Course) -> String {
    let ran = course.run(&["grade"]);
    assert_eq!(ran.status, 0, "{ran:?}");
    course.board("rank")
}

#[test]
fn no_date_of_a_students_counts() {
    let ways: [&[&str]; 5] = [
        &["pull", "--ff-only", ".", "topic"],
        &["merge", "--no-ff", "--no-edit", "topic"],
        &["merge", "--no-ff", "-m", "Take it in", "topic"],
        &["merge", "--ff-only", "topic"],
        &["pull", "--no-rebase", "--no-ff", "--no-edit", ".", "topic"],
    ];
    for command in ways {
        let course = course();
        back_dated_topic(&course, "a");
        course.git_on(12, command);
        assert_eq!(
            [ranks(&course), course.board("late")],
            ["null", "true"],
            "{command:?}"
        );
        // Another clone lacks the reflog, and has the timeline.
        course.commit_on(13);
        assert_eq!(ranks(&course.cloned()), "null", "{command:?}");
    }
}

#[test]
fn a_pull_keeps_the_times_in_every_clone() {
    let ways: [&[&str]; 3] = [
        &["pull", "--no-rebase", "--no-edit"],
        &["merge", "--no-edit", "origin/main"],
        &["merge", "-m", "Catch up", "origin/main"],
    ];
    for pull in ways {
        let course = course();
        let own = course.cloned();
        own.write("notes.txt", "");
        own.commit_on(2);
        hand_in(&course, "b", "", 3);
        hand_in(&course, "a", "", 4);
        own.git(&["fetch"]);
        own.git_on(12, pull);
        assert_eq!(ranks(&own.cloned()), "2 1", "{pull:?}");
        assert_eq!(ranks(&own), "2 1", "{pull:?}");
    }
}

#[test]
fn a_merge_that_could_be_a_pull_or_a_hand_in_stops_the_grading_until_the_course_says_which() {
    for subject in [
        "Merge branch 'main' of example.org:staff/former",
        "Catch up",
    ] {
        let course = course();
        back_dated_topic(&course, "a");
        course.commit_on(3);
        course.git_on(12, &["merge", "--no-ff", "-m", subject, "topic"]);
        let key = format!("merges.{}", &course.git(&["rev-parse", "HEAD"])[..12]);
        let clone = course.cloned();
        clone.run(&["grade"]).refused(&key);
        assert!(!clone.root.join("results/ledger").exists());
        for (kind, rank) in [("pull", "1"), ("hand-in", "null")] {
            clone.write(
                "course.toml",
                format!("{}{key} = '{kind}'", course.read("course.toml")),
            );
            assert_eq!(ranks(&clone), rank);
        }

        // The clone that merged has its reflog, and passes on what it knows with the timeline.
        assert_eq!(ranks(&course), "null");
        course.commit_on(13);
        assert_eq!(ranks(&course.cloned()), "null");
    }
}

#[test]
fn a_merge_of_unknown_kind_stops_nothing_if_no_mark_depends_on_it() {
    let course = course();
    back_dated_topic(&course, "a");
    course.commit_on(3);
    course.git_on(5, &["merge", "--no-ff", "-m", "Catch up", "topic"]);
    assert_eq!(ranks(&course.cloned()), "1");
}

#[test]
fn a_pass_in_the_middle_of_a_branch_earns_nothing_however_it_is_taken_in() {
    let ways: [&[&str]; 3] = [
        &["merge", "--no-ff", "--no-edit", "topic"],
        &["merge", "--ff-only", "topic"],
        &["cherry-pick", "main..topic"],
    ];
    for command in ways {
        let course = course();
        course.git(&["switch", "--create", "topic"]);
        for change in ["", WRONG] {
            course.submit("a", change);
            course.git(&["add", "."]);
            course.git_on(
                2,
                &["commit", "--author=a <a@example.com>", "-m", "A change"],
            );
        }
        course.git(&["switch", "main"]);
        course.git_on(4, command);
        hand_in(&course, "b", "", 5);
        assert_eq!(ranks(&course), "null 1", "{command:?}");
        course.commit_on(6);
        assert_eq!(ranks(&course.cloned()), "null 1", "{command:?}");
    }
}

#[test]
fn work_keeps_its_time_when_the_instructor_rebases_or_amends_its_commit() {
    let ways: [&[&str]; 2] = [
        &["pull", "--rebase"],
        &["commit", "--amend", "-m", "Take it in"],
    ];
    for rewrite in ways {
        let course = course();
        let own = course.cloned();
        own.git(&["switch", "--create", "topic"]);
        hand_in(&own, "a", WRONG, 2);
        hand_in(&own, "a", "", 2);
        own.git(&["switch", "main"]);
        own.git_on(4, &["merge", "--no-ff", "--no-edit", "topic"]);
        hand_in(&course, "b", "", 3);
        hand_in(&course, "c", "", 5);
        own.git_on(12, rewrite);
        own.git_on(13, &["pull", "--no-rebase", "--no-edit"]);
        assert_eq!(
            [ranks(&own), own.board("verdict")],
            ["2 1 3", "passed passed passed"],
            "{rewrite:?}"
        );
        own.commit_on(14);
        assert_eq!(ranks(&own.cloned()), "2 1 3", "{rewrite:?}");
    }
}

#[test]
fn a_rebase_onto_a_students_branch_takes_it_in_then() {
    let ways: [&[&str]; 2] = [&["rebase", "topic"], &["pull", "--rebase", ".", "topic"]];
    for command in ways {
        let course = course();
        back_dated_topic(&course, "a");
        hand_in(&course, "b", "", 5);
        course.git_on(12, command);
        assert_eq!(
            [ranks(&course), course.board("late")],
            ["null 1", "true false"],
            "{command:?}"
        );
    }
}

#[test]
fn a_rebase_that_unfolds_a_late_merge_does_not_bring_back_the_students_dates() {
    let own = course().cloned();
    back_dated_topic(&own, "a");
    own.git_on(12, &["merge", "--no-ff", "--no-edit", "topic"]);
    own.git_on(13, &["rebase", "origin/main"]);
    assert_eq!(
        own.git(&["rev-parse", "main"]),
        own.git(&["rev-parse", "topic"])
    );
    assert_eq!([ranks(&own), own.board("late")], ["null", "true"]);
}

#[test]
fn a_submodule_arrives_with_the_commit_that_names_it() {
    let course = course();
    let theirs = Course::none();
    theirs.git(&["init", "-b", "main"]);
    let folder = format!("{FOLDER}/a");
    let submodule = |clone: &Course, words: &[&str]| {
        clone.git(&[&["-c", "protocol.file.allow=always", "submodule"], words].concat());
    };
    theirs.write("scale.cpp", scale_cpp(""));
    theirs.commit_on(1);
    hand_in(&course, "b", "", 2);
    submodule(&course, &["add", theirs.root.to_str().unwrap(), &folder]);
    course.commit_on(3);
    hand_in(&course, "c", "", 4);
    theirs.write("scale.cpp", scale_cpp(WRONG));
    theirs.commit_on(1);
    submodule(&course, &["update", "--remote"]);
    course.commit_on(12);

    let clone = course.cloned();
    clone.run(&["grade"]).refused("git submodule update --init");
    submodule(&clone, &["update", "--init"]);
    clone.git(&["-C", &folder, "switch", "--detach", "HEAD~"]);
    clone.run(&["grade"]).refused("is not at the commit");
    submodule(&clone, &["update"]);
    assert_eq!(
        [ranks(&clone), clone.board("verdict")],
        ["2 1 3", "passed passed passed"]
    );
}

#[test]
fn a_repository_that_a_student_adds_by_mistake_stops_nobody_elses_grading() {
    let course = course();
    course.submit("a", "");
    let folder = format!("{FOLDER}/a");
    for words in [&["init"][..], &["add", "."], &["commit", "-m", "A change"]] {
        course.git(&[&["-C", &folder], words].concat());
    }
    hand_in(&course, "b", "", 2);
    let clone = course.cloned();
    assert_eq!(
        [ranks(&clone), clone.board("verdict")],
        ["null 1", "build-failed passed"]
    );
    assert_eq!(clone.board("late"), "false false");
}

#[test]
fn a_fast_forward_to_a_topic_that_had_caught_up_keeps_the_others_times() {
    let course = course();
    back_dated_topic(&course, "a");
    hand_in(&course, "b", "", 5);
    course.git(&["switch", "topic"]);
    course.git_on(12, &["merge", "--no-edit", "main"]);
    course.git(&["switch", "main"]);
    course.git_on(12, &["merge", "--ff-only", "topic"]);
    assert_eq!(ranks(&course.cloned()), "null 1");
}

#[test]
fn a_checkout_that_cannot_give_the_order_records_nothing() {
    let course = course();
    hand_in(&course, "b", "", 2);
    back_dated_topic(&course, "a");

    let failing = course.path_with(
        "git",
        "echo 'fatal: detected dubious ownership' >&2; exit 128",
    );
    for (path, words) in [
        (failing.as_str(), "dubious ownership"),
        ("/nowhere", "cannot run git"),
    ] {
        let ran = run(course.runner(&["grade"]).env("PATH", path));
        assert!(ran.status == 3 && ran.err.contains(words), "{ran:?}");
    }
    let shallow = course.outside("shallow");
    course.git(&[
        "clone",
        "--depth=1",
        &format!("file://{}", course.root.display()),
        shallow.to_str().unwrap(),
    ]);
    run(course.runner(&["grade"]).current_dir(&shallow)).refused("git fetch --unshallow");
    for way in ["--detach", "--no-guess"] {
        course.git(&["switch", way, "topic"]);
        course.run(&["grade"]).refused("has not reached `main`");
    }
    assert!(
        !course.root.join("results/ledger").exists() && !shallow.join("results/ledger").exists()
    );

    course.write(
        "course.toml",
        course.read("course.toml") + "branch = 'topic'",
    );
    assert_eq!(ranks(&course), "2 1");
}

#[test]
fn a_late_change_behind_a_link_or_by_a_deletion_is_late() {
    let course = course();
    course.write(format!("{FOLDER}/a/v1.cpp"), scale_cpp(WRONG));
    std::os::unix::fs::symlink("../a/v1.cpp", course.root.join(FOLDER).join("a/scale.cpp"))
        .unwrap();
    course.submit("b", "\n#if __has_include(\"off.h\")\ny.clear();\n#endif");
    let switch = course.write(format!("{FOLDER}/b/off.h"), "");
    course.commit_on(2);
    course.write(format!("{FOLDER}/a/v1.cpp"), scale_cpp(""));
    fs::remove_file(switch).unwrap();
    course.commit_on(12);
    assert_eq!(
        [ranks(&course), course.board("verdict")],
        ["null null", "test-failed test-failed"]
    );
}

#[test]
fn only_a_students_own_folder_is_taken_for_theirs() {
    let course = course();
    course.write("archive/2019/scale/a/scale.cpp", scale_cpp(""));
    course.write(
        "student-submissions/default/draft/b/scale.cpp",
        scale_cpp(""),
    );
    course.write(
        "student-submissions/other/scale/c/scale.cpp",
        scale_cpp("// A namesake's"),
    );
    course.commit_on(2);
    hand_in(&course, "c", "", 11);
    course.git(&["rm", "-r", "student-submissions/other"]);
    course.git(&["mv", "archive/2019/scale/a", FOLDER]);
    course.commit_on(12);
    course.git(&["mv", "student-submissions/default/draft/b", FOLDER]);
    course.commit_on(13);
    assert!(
        course
            .run(&["grade"])
            .err
            .contains("has a result but no folder for `c`")
    );
    let gradebook = course.run(&["report", "--format", "csv"]).out;
    assert!(
        gradebook.ends_with("default,a,0,0,0\ndefault,b,0,0,0\ndefault,c,0,0,0\nother,c,1,64,64\n"),
        "{gradebook}"
    );
}

/// `a` and `b` hand in, their folders are deleted on `day`, and `c` hands in on the next.
fn with_cleared_folders(day: usize, is_graded_before: bool) -> Course {
    let course = course();
    hand_in(&course, "a", "", 2);
    hand_in(&course, "b", "", 3);
    if is_graded_before {
        course.run(&["grade"]);
    }
    course.git(&["rm", "-r", FOLDER]);
    course.commit_on(day);
    hand_in(&course, "c", "", day + 1);
    course
}

#[test]
fn an_earlier_class_in_the_same_repository_takes_no_rank() {
    let course = with_cleared_folders(4, false);
    hand_in(&course, "a", "", 6);
    assert_eq!([ranks(&course), course.board("student")], ["2 1", "a c"]);
}

#[test]
fn an_earlier_class_that_has_results_stops_the_grading_until_the_course_says_when_it_begins() {
    let course = with_cleared_folders(4, true);
    course
        .run(&["grade"])
        .refused("`begins = 2020-01-04T12:00:00Z`");
    let settings = course.read("course.toml");
    for (begins, wanted) in [
        ("2020-01-04T12:00:00Z", "1"),
        ("2020-01-01T00:00:00Z", "1 2 3"),
    ] {
        course.write("course.toml", format!("{settings}begins = {begins}"));
        assert_eq!(ranks(&course), wanted);
    }
}

#[test]
fn folders_that_are_cleared_after_the_deadline_or_put_back_keep_their_ranks() {
    assert_eq!(ranks(&with_cleared_folders(11, false)), "1 2 null");
    let course = with_cleared_folders(4, false);
    course.git_on(6, &["revert", "--no-edit", "HEAD~"]);
    assert_eq!(ranks(&course), "1 2 3");
}

#[test]
fn a_move_may_take_two_commits_in_either_order() {
    for is_copied_first in [true, false] {
        let course = course();
        hand_in(&course, "a", "", 2);
        hand_in(&course, "b", "", 3);
        for is_copying in [is_copied_first, !is_copied_first] {
            if is_copying {
                course.write(
                    "student-submissions/evening/scale/a/scale.cpp",
                    scale_cpp(""),
                );
            } else {
                course.git(&["rm", "-r", &format!("{FOLDER}/a")]);
            }
            course.commit_on(12);
            course.run(&["grade"]);
        }
        assert_eq!(
            [ranks(&course), course.board("group")],
            ["1 1", "evening default"]
        );
    }
}

#[test]
fn a_changed_folder_in_another_group_among_others_work_needs_the_rosters_word() {
    for (roster, wanted) in [
        (
            "{ group = 'evening', aliases = ['default/a'] }",
            "default,b,1,64,64\nevening,a,1,64,64\n",
        ),
        (
            "[{ group = 'default' }, { group = 'evening' }]",
            "evening,a,0,0,0\n",
        ),
    ] {
        let course = course();
        hand_in(&course, "a", "", 2);
        hand_in(&course, "b", "", 2);
        course.git(&["rm", "-r", &format!("{FOLDER}/a")]);
        course.write(
            "student-submissions/evening/scale/a/scale.cpp",
            scale_cpp("// another's"),
        );
        hand_in(&course, "b", "// tuned", 12);
        course.run(&["grade"]).refused("the alias `default/a`");
        course.write(
            "course.toml",
            format!("{}roster.a = {roster}", course.read("course.toml")),
        );
        ranks(&course);
        let gradebook = course.run(&["report", "--format", "csv"]).out;
        assert!(gradebook.ends_with(wanted), "{gradebook}");
    }
}

#[test]
fn a_renamed_group_keeps_its_results_with_git_or_without() {
    for has_git in [true, false] {
        let course = if has_git { course() } else { Course::new() };
        for (student, day) in [("b", 2), ("a", 3)] {
            course.submit(student, "");
            if has_git {
                course.commit_on(day);
            }
            course.run(&["grade"]);
        }
        let submissions = course.root.join("student-submissions");
        fs::rename(submissions.join("default"), submissions.join("morning")).unwrap();
        for _ in 0..2 {
            assert!(course.run(&["grade"]).out.contains("0 graded, 2 unchanged"));
            assert_eq!(
                [course.board("rank"), course.board("group")],
                ["2 1", "morning morning"]
            );
            if has_git {
                course.commit_on(12);
            }
        }
    }
}

#[test]
fn a_deleted_folder_follows_its_student_through_a_renamed_group_and_out_of_it() {
    let course = course();
    hand_in(&course, "a", "", 2);
    hand_in(&course, "b", "", 3);
    course.git(&["rm", "-r", &format!("{FOLDER}/a")]);
    course.commit_on(4);
    course.git(&[
        "mv",
        "student-submissions/default",
        "student-submissions/morning",
    ]);
    course.commit_on(5);
    for (group, day) in [("morning", 6), ("evening", 7)] {
        course.git(&[
            "rm",
            "-r",
            "--ignore-unmatch",
            "student-submissions/morning/scale/a",
        ]);
        course.write(
            format!("student-submissions/{group}/scale/a/scale.cpp"),
            scale_cpp(WRONG),
        );
        course.commit_on(day);
    }
    assert_eq!(
        [ranks(&course), course.board("group")],
        ["1 1", "evening morning"]
    );
}

#[test]
fn the_submissions_may_move_or_have_a_repository_of_their_own() {
    let course = course();
    hand_in(&course, "b", "", 2);
    hand_in(&course, "a", "", 3);
    let staff = Course::new();
    let submissions = course.root.join("student-submissions");
    staff.write(
        "course.toml",
        course.read("course.toml") + &format!("submissions = '{}'", submissions.display()),
    );
    assert_eq!(ranks(&staff), "2 1");

    course.git(&["mv", "student-submissions", "hand-ins"]);
    course.write(
        "course.toml",
        course.read("course.toml") + "submissions = 'hand-ins'",
    );
    course.commit_on(12);
    assert_eq!(ranks(&course), "2 1");
}

#[test]
fn a_slip_in_a_name_that_is_put_right_costs_nobody_a_rank() {
    for is_graded_before in [false, true] {
        let course = course();
        hand_in(&course, "example_niave", "", 2);
        hand_in(&course, "other", "", 3);
        if is_graded_before {
            course.run(&["grade"]);
        }
        course.git(&[
            "mv",
            &format!("{FOLDER}/example_niave"),
            &format!("{FOLDER}/example_naive"),
        ]);
        course.commit_on(12);
        assert_eq!(
            [ranks(&course), course.board("student")],
            ["1 2", "example_naive other"]
        );
    }
}

#[test]
fn a_renamed_spec_is_refused_until_its_ledger_follows() {
    let course = Course::new();
    for student in ["b", "a"] {
        course.submit(student, "");
        course.run(&["grade"]);
    }
    fs::remove_file(course.root.join("specs/scale.toml")).unwrap();
    course.write("specs/double.TOML", format!("folder = 'scale'\n{SCALE}"));
    for command in ["grade", "report"] {
        course
            .run(&[command])
            .refused("move results/ledger/scale to results/ledger/double");
    }
    fs::rename(
        course.root.join("results/ledger/scale"),
        course.root.join("results/ledger/double"),
    )
    .unwrap();
    assert_eq!(ranks(&course), "2 1");
}

#[test]
fn a_rewritten_history_changes_no_mark() {
    let course = course();
    hand_in(&course, "b", "", 2);
    hand_in(&course, "a", "", 3);
    course.run(&["grade"]);
    fs::remove_dir_all(course.root.join(".git")).unwrap();
    course.git(&["init", "-b", "main"]);
    course.commit_on(12);
    assert_eq!(ranks(&course), "2 1");
}

/// Under a lax spec, `a` passes twice, and `b` once on that day. Then the spec is mended, and the history starts anew.
fn with_a_mended_spec(day_of_b: usize) -> Course {
    let course = course();
    course.write(
        "specs/scale.toml",
        SCALE.replace("absolute = 1e-3", "absolute = 1e3"),
    );
    let mut hand_ins = [
        (2, "a", "for (auto& value : y) value += 1;"),
        (day_of_b, "b", ""),
        (4, "a", ""),
    ];
    hand_ins.sort();
    for (day, student, change) in hand_ins {
        hand_in(&course, student, change, day);
    }
    assert_eq!(ranks(&course), "1 2");
    fs::remove_dir_all(course.root.join(".git")).unwrap();
    course.git(&["init", "-b", "main"]);
    course.write("specs/scale.toml", SCALE);
    course.commit_on(12);
    course
}

#[test]
fn a_pass_is_checked_under_a_new_spec_though_its_commit_is_gone() {
    assert_eq!(ranks(&with_a_mended_spec(3)), "2 1");
}

#[test]
fn a_rank_from_sources_that_are_gone_needs_the_instructors_word_on_their_spec() {
    let course = with_a_mended_spec(3).cloned();
    let ran = course.run(&["grade"]);
    ran.refused("`a`'s Rank in `scale` depends on sources that are gone");
    assert_eq!(course.board("pending"), "true false");
    let key = ran
        .err
        .split('`')
        .find(|it| it.starts_with("earlier_specs."))
        .unwrap();
    let settings = course.read("course.toml");
    for (answer, expected) in [("sound", "1 2"), ("faulty", "2 1")] {
        course.write("course.toml", format!("{settings}{key} = '{answer}'"));
        assert_eq!(
            [ranks(&course), course.board("pending")],
            [expected, "false false"]
        );
    }
    course.write("course.toml", settings + "earlier_specs.scale = 'sound'");
    course.run(&["grade"]).refused("digits of a hash");
}

#[test]
fn a_classmates_copy_stands_in_for_sources_that_are_gone() {
    let course = Course::new();
    for (student, change) in [("a", ""), ("b", ""), ("a", "// tuned")] {
        course.submit(student, change);
        ranks(&course);
    }
    fs::remove_dir_all(course.root.join("results/.work")).unwrap();
    course.write("specs/scale.toml", SCALE.replace("1e-3", "1e-2"));
    assert_eq!(ranks(&course), "1 2");
}

#[test]
fn sources_that_are_gone_stop_nothing_if_no_rank_depends_on_them() {
    assert_eq!(ranks(&with_a_mended_spec(5).cloned()), "1 2");
}

#[test]
fn replaced_versions_are_checked_only_as_far_as_the_first_pass() {
    let course = course();
    for (day, change) in [WRONG, "// first pass", "// never needed", "// stands"]
        .into_iter()
        .enumerate()
    {
        hand_in(&course, "b", change, 2 * day + 2);
        if day == 1 {
            hand_in(&course, "a", "", 5);
        }
    }
    assert_eq!(ranks(&course), "2 1");
    let attempts = &course.json(&["history", "b"])["history"][0]["attempts"];
    assert_eq!(column(attempts, "verdict"), "test-failed passed passed");
    assert_eq!(course.board("pending"), "false false");
}

#[test]
fn a_note_in_a_stale_copy_of_a_folder_undoes_no_work() {
    let course = course();
    hand_in(&course, "a", WRONG, 2);
    let own = course.cloned();
    hand_in(&course, "a", "", 3);
    own.write(format!("{FOLDER}/a/feedback.md"), "");
    own.commit_on(4);
    own.git_on(12, &["pull", "--no-rebase", "--no-edit"]);
    assert_eq!([ranks(&own), own.board("verdict")], ["1", "passed"]);
}

#[test]
fn what_is_taken_back_by_a_reset_or_a_restore_does_not_count() {
    let course = Course::new();
    course.git(&["init"]);
    hand_in(&course, "a", WRONG, 2);
    course.submit("a", "");
    assert_eq!(ranks(&course), "1");
    course.git(&["restore", FOLDER]);
    assert_eq!(ranks(&course), "null");

    course.submit("a", "");
    course.git_on(3, &["commit", "-m", "A mistake", FOLDER]);
    assert_eq!(ranks(&course), "1");
    course.git(&["reset", "--hard", "HEAD~"]);
    assert_eq!(ranks(&course), "null");
}

#[test]
fn a_renaming_may_take_several_commits() {
    let course = course();
    hand_in(&course, "b", "", 2);
    hand_in(&course, "a", "", 3);
    course.write("specs/scale.toml", format!("folder = '1_scale'\n{SCALE}"));
    course.commit_on(12);
    course.git(&["mv", FOLDER, "student-submissions/default/1_scale"]);
    course.commit_on(13);
    for student in ["a", "b"] {
        course.write(
            format!("student-submissions/morning/1_scale/{student}/scale.cpp"),
            scale_cpp(""),
        );
    }
    course.commit_on(14);
    course.git(&["rm", "-r", "student-submissions/default"]);
    course.commit_on(15);
    assert_eq!(
        [ranks(&course), course.board("group")],
        ["2 1", "morning morning"]
    );
}

#[test]
fn a_move_over_several_days_needs_the_rosters_word() {
    for copies_first in [false, true] {
        let course = course();
        hand_in(&course, "a", "", 2);
        let copy = || {
            course.write(
                "student-submissions/evening/scale/a/scale.cpp",
                scale_cpp(""),
            )
        };
        if copies_first {
            copy();
            course.commit_on(11);
            assert_eq!(ranks(&course), "1 null");
            hand_in(&course, "a", "// Edited in the old place", 11);
        }
        course.git(&["rm", "-r", FOLDER]);
        course.commit_on(12);
        copy();
        course.commit_on(13);
        course.run(&["grade"]).refused("the alias `default/a`");

        for (answer, expected) in [
            (
                "roster.a = { group = 'evening', aliases = ['default/a'] }",
                ["1", "evening"],
            ),
            (
                "roster.a = [{ group = 'default' }, { group = 'evening' }]",
                ["1 null", "default evening"],
            ),
            ("begins = 2020-01-13T00:00:00Z", ["null", "evening"]),
            ("ignore = ['default']", ["null", "evening"]),
        ] {
            let clone = course.cloned();
            clone.write("course.toml", clone.read("course.toml") + answer);
            assert_eq!([ranks(&clone), clone.board("group")], expected, "{answer}");
        }
    }
}

#[test]
fn a_folder_that_follows_a_deleted_one_of_its_name_needs_the_rosters_word_with_git_or_without() {
    for has_git in [true, false] {
        let course = Course::new();
        if has_git {
            course.git(&["init"]);
        }
        let grade_on = |day| {
            if has_git {
                course.commit_on(day);
            }
            course.run(&["grade"])
        };
        course.submit("a", "");
        grade_on(2);
        course.write(
            "student-submissions/evening/scale/b/scale.cpp",
            scale_cpp(""),
        );
        fs::remove_dir_all(course.root.join(FOLDER)).unwrap();
        assert_eq!(grade_on(3).status, 0);
        course.write(
            "student-submissions/evening/scale/a/scale.cpp",
            scale_cpp("// tuned"),
        );
        grade_on(4).refused("the alias `default/a`");
        let alias = "roster.a = { group = 'evening', aliases = ['default/a'] }";
        course.write("course.toml", course.read("course.toml") + alias);
        assert_eq!(
            [ranks(&course), course.board("group")],
            ["1 2", "evening evening"],
            "{has_git}"
        );
    }
}

#[test]
fn what_a_spec_wrongly_failed_is_checked_again_though_its_commit_is_gone() {
    let course = course();
    hand_in(&course, "a", "for (auto& value : y) value += 1;", 2);
    hand_in(&course, "b", "", 3);
    hand_in(&course, "a", "", 4);
    assert_eq!(ranks(&course), "2 1");
    fs::remove_dir_all(course.root.join(".git")).unwrap();
    course.git(&["init", "-b", "main"]);
    course.write(
        "specs/scale.toml",
        SCALE.replace("absolute = 1e-3", "absolute = 1e3"),
    );
    course.commit_on(12);
    assert_eq!(ranks(&course), "1 2");
}

#[test]
fn namesakes_alike_folders_that_are_cleared_together_raise_no_question() {
    let course = course();
    course.write(
        "student-submissions/evening/scale/a/scale.cpp",
        scale_cpp(""),
    );
    hand_in(&course, "a", "", 2);
    course.git(&["rm", "-r", "student-submissions"]);
    course.commit_on(12);
    assert_eq!(ranks(&course), "1 1");
}

#[test]
fn a_long_history_is_kept_in_the_cache_and_read_again_if_that_is_damaged() {
    let course = course();
    hand_in(&course, "b", "", 2);
    hand_in(&course, "a", "", 3);
    let commit = "commit refs/heads/main\ncommitter example <example@example.com> 1578139200 +0000\ndata 0\n";
    let commits = course.write(
        course.outside("commits"),
        format!("{commit}from refs/heads/main^0\n") + &commit.repeat(1000),
    );
    let mut import = std::process::Command::new("git");
    import
        .args(["fast-import", "--quiet"])
        .current_dir(&course.root)
        .stdin(fs::File::open(commits).unwrap());
    assert_eq!(run(&mut import).status, 0);

    let cache = course.outside("cache");
    for _ in 0..2 {
        assert_eq!(
            run(course.runner(&["grade"]).env("RUNNER_CACHE", &cache)).status,
            0
        );
        assert_eq!(course.board("rank"), "2 1");
        let kept = fs::read_dir(cache.join("git-differences"))
            .unwrap()
            .next()
            .unwrap()
            .unwrap()
            .path();
        let swapped = course
            .read(&kept)
            .replace("scale/a", "scale/?")
            .replace("scale/b", "scale/a");
        fs::write(kept, swapped.replace("scale/?", "scale/b")).unwrap();
        fs::remove_dir_all(course.root.join("results")).unwrap();
    }
}

#[test]
fn a_damaged_repository_is_not_taken_for_an_empty_one() {
    for lost in ["commit", "branch", "folder"] {
        let course = course();
        hand_in(&course, "a", "", 2);
        let object = |name: &str| {
            let id = course.git(&["rev-parse", name]);
            course
                .root
                .join(format!(".git/objects/{}/{}", &id[..2], id[2..].trim()))
        };
        match lost {
            "commit" => fs::remove_file(object("HEAD")).unwrap(),
            "folder" => fs::remove_file(object(&format!("HEAD:{FOLDER}"))).unwrap(),
            _ => drop(course.write(".git/refs/heads/main", "")),
        }
        let ran = course.run(&["grade"]);
        assert!(
            ran.status == 3 && ran.err.contains("git failed"),
            "{lost}: {ran:?}"
        );
        assert!(!course.root.join("results/ledger").exists());
    }
}

#[test]
fn a_merge_within_a_students_branch_raises_no_question() {
    let course = course();
    back_dated_topic(&course, "a");
    course.git(&["switch", "--create", "fork"]);
    course.git_on(
        12,
        &[
            "merge",
            "--no-ff",
            "-m",
            "Merge branch 'main' of example.org:a/course",
            "topic",
        ],
    );
    course.git(&["switch", "main"]);
    course.git_on(13, &["merge", "--no-ff", "--no-edit", "fork"]);
    let clone = course.cloned();
    assert_eq!([ranks(&clone), clone.board("late")], ["null", "true"]);
}
