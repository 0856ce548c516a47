//! `ferry report`. The tests of the page itself are in `page/tests`, and run in a browser.

mod support;

use support::folder::{Folder, assert_has};
use support::{FERRY, command, root, succeed};

#[test]
fn the_page_works_in_a_browser() {
    assert!(root().join("page/node_modules").is_dir(), "run scripts/setup test");
    let tested = succeed(command("node").arg("page/tests/page.test.js").env("FERRY", FERRY));
    tested.unwrap_or_else(|failure| panic!("{failure}"));
}

#[test]
fn no_page_is_written_for_a_wrong_program_or_over_a_source() {
    let folder = Folder::with(&[("a.c", "int main(void) { return x; }")]);
    assert_has(&folder.ferry("report a.c", 1).stderr, "`x` is not declared");
    assert_has(&folder.ferry("report a.c -o a.c", 2).stderr, "one of the inputs");
    assert_eq!(folder.names(), ["a.c"]);
}
