//! gdb on programs that were built with `-g`.

use std::fmt::Write;

use crate::support::folder::{Folder, assert_has};

const PROGRAM: &str = include_str!("debugged.c");

/// What gdb says when it runs `commands` on the program.
fn session(flags: &str, commands: &str) -> String {
    let folder = Folder::with(&[("a.c", PROGRAM), ("commands", commands)]);
    folder.run(&format!("ferry -g {flags} -c a.c; ferry a.o"));
    folder.run("FERRY_DEVICE=host gdb -nx -batch -iex 'set debuginfod enabled off' -x commands a.out 2>&1")
}

#[test]
fn variables_have_the_values_that_the_comments_state() {
    let (mut commands, mut expected) = (String::from("start\n"), Vec::new());
    for (number, line) in (1..).zip(PROGRAM.lines()).skip(1) {
        let Some((_, claims)) = line.split_once("// ") else { continue };
        writeln!(commands, "tbreak a.c:{number}\ncontinue").unwrap();
        for (expression, value) in claims.split("; ").map(|claim| claim.split_once(" => ").unwrap()) {
            writeln!(commands, "print {expression}").unwrap();
            expected.push(format!("${} = {value}", expected.len() + 1));
        }
    }
    let session = session("", &commands);
    let printed: Vec<_> = session.lines().filter(|line| line.starts_with('$')).collect();
    assert_eq!(printed, expected, "{session}");
}

#[test]
fn a_function_shows_its_arguments_and_result() {
    let session = session("", "break scale\nrun\nwhatis scale\nfinish\n");
    assert_has(&session, "scale (factor=3, by=...) at a.c:31");
    assert_has(&session, "type = double (int, struct pair)");
    assert_has(&session, "Value returned is $1 = 4.5");
}

#[test]
fn optimised_code_keeps_its_lines_and_globals() {
    let session = session("-O2", "break a.c:63\nrun\nprint grid[1]\nprint n\n");
    assert_has(&session, "at a.c:63");
    assert_has(&session, "$1 = {4, 5, 6.5}\n$2 = 2");
}
