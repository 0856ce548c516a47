//! `ferry explain --code`: every code has an entry, and every entry's examples do what it says.

use std::collections::BTreeSet;
use std::path::Path;

use crate::support::{Finished, Outcome, ferry, read, root, scratch, shell, succeed};
use libtest_mimic::Trial;
use regex_lite::Regex;

const SOURCES: [&str; 7] = [
    "diagnostics/src",
    "frontend/src",
    "middle/src",
    "backend-llvm/src",
    "backend-nvptx/src",
    "findings/src",
    "src",
];

/// The kinds of `ferry check` and `ferry profile` that scripts rely on.
const FINDINGS: &str = "unmapped-access out-of-bounds uninitialized-read stale-read lost-write data-race \
    barrier-divergence deadlock foreign-stack-access redundant-transfer idle-threads repeated-work non-finite \
    uncoalesced-access bank-conflict divergence contended-atomic low-parallelism stack-traffic";

pub fn trials() -> Vec<Trial> {
    let listed = succeed(ferry().args(["explain", "--code"])).unwrap_or_else(|problem| panic!("{problem}"));
    let codes: Vec<String> = listed.stdout.lines().map(str::to_owned).collect();
    let example = |code: String| Trial::test(format!("example {code}"), move || Ok(try_examples(&code)?));
    let mut trials: Vec<Trial> = codes.iter().cloned().map(example).collect();
    trials
        .push(Trial::test("the catalogue has the source's codes", move || Ok(compare_with_source(&codes)?)));
    trials.push(Trial::test("an unknown code gets a suggestion", || Ok(suggests()?)));
    trials
}

/// Tries the programs and commands as the user sees them.
fn try_examples(code: &str) -> Outcome {
    let entry = succeed(ferry().args(["explain", "--code", code]))?.stdout;
    let (_, examples) = entry.split_once("as example.c:\n\n").ok_or("no example")?;
    let (wrong, mended) = examples.split_once("\nMended:\n\n").ok_or("no mended example")?;

    let wrong = try_example(wrong)?;
    let mark = if code == "unsupported" { ": unsupported: ".into() } else { format!("[{code}]") };
    wrong.require(wrong.stderr.contains(&mark), "the example does not give its code")?;
    let pointer = format!("`ferry explain --code {code}`");
    wrong.require(wrong.stderr.contains(&pointer), "the diagnostic does not point to its explanation")?;

    let mended = try_example(mended)?;
    // A profile's table names the file too, but not at the start of a line.
    let is_profile = mended.stderr.contains("Estimated for");
    let has_diagnostic = mended
        .stderr
        .lines()
        .any(|line| line.starts_with("example.c:") || !is_profile && line.contains("example.c:"));
    let is_clean = mended.status == Some(0) && !has_diagnostic;
    mended.require(is_clean, "the mended example is not clean")
}

fn try_example(example: &str) -> Outcome<Finished> {
    let (program, command) = example.rsplit_once("    $ ").ok_or("no command")?;
    let folder = scratch();
    std::fs::write(folder.path().join("example.c"), program).map_err(|error| error.to_string())?;
    Ok(Finished::of(&mut shell(command, folder.path())))
}

fn compare_with_source(listed: &[String]) -> Outcome {
    let mut in_source: BTreeSet<String> = FINDINGS.split_whitespace().map(str::to_owned).collect();
    SOURCES.iter().try_for_each(|folder| find_codes(&root().join(folder), &mut in_source))?;
    let in_catalogue: BTreeSet<String> = listed.iter().cloned().collect();
    let missing: Vec<_> = in_source.difference(&in_catalogue).collect();
    let stale: Vec<_> = in_catalogue.difference(&in_source).collect();
    match (&missing[..], &stale[..]) {
        ([], []) if in_catalogue.len() == listed.len() => Ok(()),
        ([], []) => Err("a code has two entries".into()),
        _ => Err(format!("docs/codes lacks {missing:?}, and has {stale:?}, which the source lacks")),
    }
}

/// A code is the first argument of a call that reports, or the first of a pair that is reported later.
fn find_codes(path: &Path, codes: &mut BTreeSet<String>) -> Outcome {
    if let Ok(entries) = path.read_dir() {
        return entries.flatten().try_for_each(|entry| find_codes(&entry.path(), codes));
    }
    let text = read(path)?;
    let text = text.split("#[cfg(test)]\nmod tests {").next().unwrap_or_default();
    let direct = r#"\b(?:error|warning|warn|fail)(?:::<[^(]*>)?\(\s*"([a-z-]+)","#;
    let by_severity = r#"Severity::\w+, "([a-z-]+)","#;
    let paired = r#"(?:=> |[Ss]ome\()\("([a-z]+(?:-[a-z]+)+)", "#;
    let reports_pairs = text.contains("warn(code,") || text.contains("warning(code,");
    for pattern in [direct, by_severity].into_iter().chain(reports_pairs.then_some(paired)) {
        let pattern = Regex::new(pattern).expect("the pattern is valid");
        codes.extend(pattern.captures_iter(text).map(|found| found[1].to_owned()));
    }
    Ok(())
}

fn suggests() -> Outcome {
    for (asked, guess) in
        [("stale-raed", "`stale-read`?"), ("race", "`data-race`?"), ("E0308", "lists them all")]
    {
        let answer = Finished::of(ferry().args(["explain", "--code", asked]));
        answer.require(answer.status == Some(2) && answer.stderr.contains(guess), format!("no {guess}"))?;
    }
    let bracketed = succeed(ferry().args(["explain", "--code", "[data-race]"]))?;
    bracketed.require(bracketed.stdout.starts_with("data-race\n"), "brackets are not taken")
}
