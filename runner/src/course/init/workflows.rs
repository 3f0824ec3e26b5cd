//! A course's two GitHub workflows, which are made from this repository's own. This is pure.

use crate::build::TextFile;

const PULL_REQUEST_WORKFLOW: &str = include_str!("../../../../.github/workflows/pull-requests.yml");
const GRADE_WORKFLOW: &str = include_str!("../../../../.github/workflows/grade.yml");
/// The setting by which this repository's own workflows install the runner.
const OWN_INSTALL_SETTING: &str = "INSTALL: .";

/// The edits with which the grade workflow runs on a hosted machine, which starts bare each time.
const FOR_NO_GPU: [(&str, &str); 6] = [
    (
        "Grades on the course's GPU machine,",
        "Grades on a hosted machine, with the emulator,",
    ),
    ("runs-on: [self-hosted, linux]", "runs-on: ubuntu-24.04"),
    ("timeout-minutes: 720", "timeout-minutes: 360"),
    (
        "      - name: Install the runner\n",
        include_str!("../../../glue/cache_step.yml.in"),
    ),
    (
        "      - name: Keep what could not be pushed\n",
        include_str!("../../../glue/python_cache_step.yml.in"),
    ),
    (" --device gpu", ""),
];

/// The workflows that have pip install the first of `requirements` that it can. With `is_emulated`,
/// neither needs a GPU.
pub fn workflows(requirements: &[String], is_emulated: bool) -> Vec<TextFile> {
    let mut grade = GRADE_WORKFLOW.to_owned();
    if is_emulated {
        for (old, new) in FOR_NO_GPU {
            grade = grade.replace(old, new);
        }
    }

    // A JSON string is a YAML string too.
    let setting = format!("INSTALL: {}", serde_json::json!(requirements.join(" ")));
    let workflow = |name: &str, template: &str| {
        let text = template.replace(OWN_INSTALL_SETTING, &setting);
        TextFile::new(format!(".github/workflows/{name}"), text)
    };
    vec![
        workflow("pull-requests.yml", PULL_REQUEST_WORKFLOW),
        workflow("grade.yml", &grade),
    ]
}

/// What `workflow` first asks pip for, if its setting is as `init` writes it.
pub fn first_requirement(workflow: &str) -> Option<&str> {
    let (_, setting) = workflow.split_once("INSTALL: \"")?;
    let first = setting.split(['"', ' ']).next()?;
    let is_for_pip = !first.is_empty() && workflow.contains("pip install");
    is_for_pip.then_some(first)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_requirement_is_read_back() {
        for workflow in workflows(&["first".into(), "second".into()], false) {
            assert_eq!(first_requirement(&workflow.text), Some("first"));
        }
        assert_eq!(first_requirement(&workflows(&[], false)[0].text), None);
    }

    #[test]
    fn each_edit_for_a_course_with_no_gpu_has_its_one_place() {
        for (old, _) in FOR_NO_GPU {
            assert_eq!(GRADE_WORKFLOW.matches(old).count(), 1, "{old}");
        }
    }
}
