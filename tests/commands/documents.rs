//! What the README and the manual say is what the command does.

use std::fs;

use crate::support::{assert_contains, command, repository, stdout, succeed, text_of};

fn document(path: &str) -> String {
    fs::read_to_string(repository(path)).unwrap()
}

/// The README, the changelog and every page of the manual.
fn pages() -> Vec<String> {
    let names = fs::read_dir(repository("docs")).unwrap().map(|file| file.unwrap().file_name().into_string().unwrap());
    let mut pages = Vec::from_iter(names.filter(|name| name.ends_with(".md")).map(|name| format!("docs/{name}")));
    pages.sort();
    pages.extend(["README.md", "CHANGELOG.md"].map(String::from));
    pages
}

/// Each fenced block's language and lines.
fn code_blocks(page: &str) -> impl Iterator<Item = (&str, &str)> {
    page.split("```").skip(1).step_by(2).map(|block| block.split_once('\n').unwrap())
}

/// The page without its fenced blocks.
fn prose(page: &str) -> String {
    page.split("```").step_by(2).collect()
}

/// The arguments of a cudacore command that reads dumps from `testdata/`, and needs no shell but for single quotes.
fn checkable_arguments(line: &str) -> Option<Vec<&str>> {
    let mut words = Vec::new();
    for (index, part) in line.strip_prefix("cudacore ")?.split('\'').enumerate() {
        if index % 2 == 1 {
            words.push(part);
        } else if part.contains(|character| "\"\\|&;<>()$`*?[".contains(character)) {
            return None;
        } else {
            words.extend(part.split_whitespace());
        }
    }
    let [command, dump, ..] = words[..] else { return None };
    let writes = words.iter().any(|word| ["-o", "--output", "--save-code"].iter().any(|flag| word.starts_with(flag)));
    (command != "run" && dump.starts_with("testdata/") && !writes).then_some(words)
}

#[test]
fn every_console_sample_is_real() {
    let mut checked = 0;
    for page in pages() {
        for (language, block) in code_blocks(&document(&page)) {
            if language != "console" {
                let sample = block.lines().find(|line| line.starts_with("$ cudacore") && line.contains(" testdata/"));
                assert_eq!(sample, None, "{page}: this belongs in a `console` block, which is checked");
                continue;
            }
            let samples = block.strip_prefix("$ ").unwrap_or_else(|| panic!("{page}: no command in:\n{block}"));
            for sample in samples.split("\n$ ") {
                let (line, expected) = sample.split_once('\n').unwrap_or((sample, ""));
                let arguments = checkable_arguments(line)
                    .unwrap_or_else(|| panic!("{page}: `{line}` cannot be checked, so it belongs in a `text` block"));
                let output = succeed(command(&[]).args(arguments));
                // As on a terminal, where the warnings of `print` come before its values.
                let printed = text_of(&output.stderr) + &text_of(&output.stdout);
                assert!(printed.trim_end() == expected.trim_end(), "{page}: `{line}` now prints:\n{printed}");
                checked += 1;
            }
        }
    }
    assert!(checked >= 15, "{checked}");
}

/// The anchors that GitHub gives a page's headings.
fn anchors(page: &str) -> Vec<String> {
    let anchor = |heading: &str| {
        let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        words.replace(|character: char| !character.is_alphanumeric() && !"-_".contains(character), "")
    };
    prose(page).lines().filter(|line| line.starts_with('#')).map(anchor).collect()
}

#[test]
fn every_relative_link_resolves() {
    let (mut checked, mut broken) = (0, Vec::new());
    for page in pages() {
        let text = prose(&document(&page));
        let links = text.split("](").skip(1).map(|rest| rest.split(')').next().unwrap());
        for link in links.filter(|link| !link.contains("://")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { repository(&page) } else { repository(&page).with_file_name(file) };
            let has_anchor = || anchors(&fs::read_to_string(&target).unwrap()).iter().any(|it| it == anchor);
            if !target.exists() || !(anchor.is_empty() || has_anchor()) {
                broken.push(format!("{page}: {link}"));
            }
            checked += 1;
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
    assert!(checked > 200, "{checked}");
}

#[test]
fn every_flag_is_in_the_manual() {
    let manual = ["docs/commands.md", "docs/batch.md", "docs/run.md"].map(document).concat();
    for command in ["show", "print", "vars", "batch", "run"] {
        let help = stdout(&[&command, &"--help"]);
        let words = help
            .split("Examples:")
            .next()
            .unwrap()
            .split(|character: char| !character.is_alphanumeric() && character != '-');
        words
            .filter(|word| word.starts_with("--") && *word != "--help")
            .for_each(|flag| assert_contains(&manual, flag));
    }
}

#[test]
fn every_warning_code_is_in_the_manual() {
    let (source, manual) = (document("src/report/warning.rs"), document("docs/json.md"));
    let codes: Vec<_> = source.split("=> \"").skip(1).map(|rest| rest.split('"').next().unwrap()).collect();
    assert!(codes.contains(&"truncated"));
    codes.into_iter().for_each(|code| assert_contains(&manual, &format!("`{code}`")));
}

#[test]
fn every_code_of_a_cause_note_rule_or_outcome_is_in_the_manual() {
    let (manual, mut checked) = (document("docs/json.md"), 0);
    for file in fs::read_dir(repository("src/report/wording")).unwrap() {
        let source: String = fs::read_to_string(file.unwrap().path()).unwrap().split_whitespace().collect();
        for call in ["say(\"", "because(\"", "in_page(\""] {
            for rest in source.split(call).skip(1) {
                assert_contains(&manual, &format!("`{}`", rest.split('"').next().unwrap()));
                checked += 1;
            }
        }
    }
    assert!(checked > 100, "{checked}");
}
