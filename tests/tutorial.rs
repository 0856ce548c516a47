//! Works through docs/tutorial.md as a student would, each section in a new folder from `ferry samples`.
//! The tour of the passes in docs/architecture.md, and the examples in docs/loops.md and the README, are followed in the same way.
//!
//! - A `console` block holds commands after `$`, each with all that it prints. Digits that differ between runs are `#`.
//! - A `c` block that starts with `// NAME.c` is saved under that name.
//! - A `diff` block is a change to the section's program, which must apply in exactly one place.
//! - `<!-- shows: TEXT -->` and `<!-- lacks: TEXT -->` are what the prose claims of the block before them.
//!
//! With `UPDATE_TUTORIAL=1` the outputs are rewritten instead of compared. The claims must still hold.

use std::fs;
use std::path::Path;
use std::sync::Mutex;

use crate::support::{Finished, Outcome, ferry, read, root, scratch, shell, succeed};
use libtest_mimic::Trial;
use regex_lite::{Captures, Regex};

const TUTORIAL: &str = "docs/tutorial.md";
const ARCHITECTURE: &str = "docs/architecture.md";
const LOOPS: &str = "docs/loops.md";
const README: &str = "README.md";

pub fn trials() -> Vec<Trial> {
    let text = |page| read(&root().join(page)).unwrap_or_else(|problem| panic!("{problem}"));
    let section = |page: &'static str, text: &str| {
        let (name, text) = (text.lines().next().unwrap_or_default().to_owned(), text.to_owned());
        Trial::test(name, move || Ok(check_section(page, &text)?))
    };
    let mut trials: Vec<Trial> = text(TUTORIAL).split("\n## ").map(|it| section(TUTORIAL, it)).collect();
    let architecture = text(ARCHITECTURE);
    let tour = architecture.split("\n## ").find(|it| it.starts_with("A tour")).expect("the page has a tour");
    trials.extend([
        section(ARCHITECTURE, tour),
        section(LOOPS, &text(LOOPS)),
        section(README, &text(README)),
    ]);
    trials
        .push(Trial::test("samples writes everything, and keeps a student's work", || Ok(writes_samples()?)));
    trials
}

fn check_section(page: &str, shown: &str) -> Outcome {
    let (actual, claims) = follow(shown)?;
    if actual != shown && std::env::var_os("UPDATE_TUTORIAL").is_some() {
        static EDITING: Mutex<()> = Mutex::new(());
        let (_only_editor, path) = (EDITING.lock(), root().join(page));
        fs::write(&path, read(&path)?.replacen(shown, &actual, 1)).map_err(|error| error.to_string())?;
    } else if let Some((shown, actual)) = shown.split("\n$ ").zip(actual.split("\n$ ")).find(|(a, b)| a != b)
    {
        return Err(format!(
            "{page} shows\n$ {shown}\nbut it is now\n$ {actual}\nUPDATE_TUTORIAL=1 rewrites it"
        ));
    }
    claims
}

/// The section with the real outputs, and whether its claims hold.
fn follow(section: &str) -> Outcome<(String, Outcome)> {
    let folder = scratch();
    let program = regex(r"\b\d\d_\w+\.c").find(section).map(|name| folder.path().join(name.as_str()));
    if !section.contains("$ ferry samples") {
        succeed(ferry().arg("samples").arg(folder.path()))?;
    }
    for listing in regex(r"(?s)```c\n(// (\w+\.c)\n.*?)```").captures_iter(section) {
        fs::write(folder.path().join(&listing[2]), &listing[1]).map_err(|error| error.to_string())?;
    }
    let (mut actual, mut copied, mut output, mut claims) = (String::new(), 0, String::new(), Ok(()));
    for found in
        regex(r"(?s)```(console|diff)\n(.*?)```|<!-- (shows|lacks): (.*?) -->").captures_iter(section)
    {
        match (found.get(1).map(|kind| kind.as_str()), found.get(2)) {
            (Some("diff"), Some(diff)) => {
                change(program.as_deref().ok_or("no program to change")?, diff.as_str())?
            }
            (_, Some(block)) => {
                let commands = block.as_str().lines().filter_map(|line| line.strip_prefix("$ "));
                output.clear();
                actual += &section[copied..block.start()];
                for command in commands {
                    let printed = run(command, folder.path());
                    actual += &format!("$ {command}\n{printed}");
                    output += &printed;
                }
                copied = block.end();
            }
            _ if output.contains(&found[4].replace("\\n", "\n")) == (&found[3] == "shows") => {}
            _ => claims = claims.and(Err(format!("{} does not hold for\n{output}", &found[0]))),
        }
    }
    Ok((actual + &section[copied..], claims))
}

fn run(command: &str, folder: &Path) -> String {
    let printed =
        Finished::of(shell(&format!("exec 2>&1; {command}"), folder).env("FERRY_DEVICE", "sim")).stdout;
    let mask = |found: &Captures| if found[0].starts_with("0x") { "0x############" } else { "#.###### s" };
    regex(r"0x[0-9a-f]{9,}|\d+\.\d{6} s").replace_all(&printed, mask).into_owned()
}

fn change(program: &Path, diff: &str) -> Outcome {
    let side = |mark| {
        diff.lines()
            .filter_map(|line| line.strip_prefix([' ', mark]))
            .flat_map(|line| ["\n", line])
            .collect::<String>()
            + "\n"
    };
    let (text, old, new) = (read(program)?, side('-'), side('+'));
    match text.matches(&old).count() {
        1 => fs::write(program, text.replace(&old, &new)).map_err(|error| error.to_string()),
        count => Err(format!("this change fits {count} places:\n{diff}")),
    }
}

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is valid")
}

fn writes_samples() -> Outcome {
    let scratch = scratch();
    let folder = scratch.path().join("my course/week 1");
    let write = || Finished::of(ferry().arg("samples").arg(&folder));
    write().require(folder.is_dir(), "there is no folder")?;
    let tutorial = read(&folder.join("tutorial.md"))?;
    assert!(!tutorial.contains("-->"), "students need not see the claims");
    let samples = fs::read_dir(root().join("samples")).map_err(|error| error.to_string())?;
    for sample in samples.flatten().filter(|it| it.path().is_file()) {
        let name = sample.file_name().to_string_lossy().into_owned();
        assert_eq!(read(&folder.join(&name))?, read(&sample.path())?);
        assert!(tutorial.contains(&name), "the tutorial never mentions {name}");
    }

    fs::write(folder.join("05_teams.c"), "mine").and(fs::remove_file(folder.join("heat.c"))).unwrap();
    let again = write();
    again.require(
        again.status == Some(0) && again.stdout.matches("kept your").count() == 1,
        "it kept no file",
    )?;
    again.require(
        read(&folder.join("05_teams.c"))? == "mine" && folder.join("heat.c").is_file(),
        "wrong files",
    )?;

    let onto_file = Finished::of(ferry().arg("samples").arg(folder.join("heat.c")));
    onto_file.require(
        onto_file.status == Some(1) && onto_file.stderr.contains("cannot make"),
        "a file is no folder",
    )
}
