//! Right programs that could be faster: `redundant-transfer`, `idle-threads` and `repeated-work`.

use ferry_abi::call::MapFlags;
use ferry_abi::check::{Division, Item, MOST_ROUNDS, Site};
use ferry_diagnostics::{Diagnostic, counted};
use ferry_frontend::ast::{Body, ClauseKind, Construct, Leaf, Node, Statement, StatementKind};

use super::{Words, flags};
use crate::finding::Finding;
use crate::fix::Fix;
use crate::patterns::has_independent_iterations;
use crate::program::{ListItem, Spot, is_for_loop};

impl Words<'_> {
    pub(super) fn unchanged_copy(&self, item: &Item, to_device: bool, bytes: u64) -> Option<Finding> {
        let listed = self.program.listed(item)?;
        let (way, side) = if to_device { ("to", "device") } else { ("back from", "host") };
        let message = format!(
            "`{}` is copied {way} the device though the {side} had those values, {} in all",
            item.name,
            counted(bytes, "byte")
        );
        let is_sent = flags(item).contains(MapFlags::TO);
        let fix = match listed.directive.leaves[0] {
            Leaf::TargetUpdate => Fix::in_words("update it only when the other side has changed it"),
            Leaf::TargetExitData => self.program.remap(&listed, &item.name, "release"),
            _ if to_device => self.keep_mapped(item, &listed, &listed, "to"),
            _ if listed.accesses(item, listed.at.path[listed.at.path.len() - 1]).iter().any(Spot::writes) => {
                Fix::in_words("if the region never changes it, for any input, map it `to`")
            }
            _ => self.program.remap(&listed, &item.name, if is_sent { "to" } else { "alloc" }),
        };
        Some(self.transfer(item, &listed, message, "copied here").with_fix(fix))
    }

    pub(super) fn round_trip(&self, back: &Item, again: &Item, bytes: u64) -> Option<Finding> {
        let (first, second) = (self.program.listed(back)?, self.program.listed(again)?);
        let alias = if back.name == again.name { String::new() } else { format!(", as `{}`,", again.name) };
        let message = format!(
            "`{}` is copied back and sent again{alias} with no host access between, {} in all",
            back.name,
            counted(bytes, "byte")
        );
        let here = if first.span() == second.span() { "copied both ways here" } else { "sent again here" };
        let finding = self.transfer(again, &second, message, here).and(first.span(), "copied back here");
        Some(finding.with_fix(self.keep_mapped(again, &first, &second, "tofrom")))
    }

    pub(super) fn update_of_absent(&self, item: &Item) -> Option<Finding> {
        let listed = self.program.listed(item)?;
        let message = format!("`{}` is not mapped, so this update does nothing", item.name);
        let fix = format!(
            "map it first, with `target data` or `#pragma omp target enter data map(to: {})`",
            item.name
        );
        Some(self.transfer(item, &listed, message, "nothing is copied here").with_fix(Fix::in_words(fix)))
    }

    fn transfer(&self, item: &Item, listed: &ListItem, message: String, here: &str) -> Finding {
        let finding = Finding::new(Diagnostic::advice("redundant-transfer", listed.span(), message), here);
        let finding = finding.and(listed.continued_directive(self.program), "in this construct");
        finding.about(self.program.item_anchor(item).map(|anchor| anchor.name))
    }

    /// A `target data` around the loop, or the stretch of code, that holds two constructs.
    fn keep_mapped(&self, item: &Item, first: &ListItem, second: &ListItem, map_type: &str) -> Fix {
        let name = second.explicit.map_or(item.name.clone(), |(_, locator)| self.program.spell(locator));
        let around = second.at.plain_loop().filter(|it| first.at.lies_in(it));
        // Pointers that change places take turns at being written.
        let is_pointer = |it: &Spot| it.writes() && it.lvalue().is_some_and(|it| it.ty.is_pointer());
        let moves =
            around.is_some_and(|it| second.accesses(item, Node::Statement(it)).iter().any(is_pointer));
        let map_type = if moves { "tofrom" } else { map_type };
        let directive = format!("target data map({map_type}: {name})");
        let lines = [first, second].map(|listed| self.program.line(listed.directive.span));
        match around {
            Some(around) => {
                let line = self.program.line(around.span);
                let text = format!("put `#pragma omp {directive}` before the loop at line {line}");
                if needs_updates(item, second, around, map_type) {
                    return Fix::in_words(
                        text + ", with a `target update` wherever one side needs the other's changes",
                    );
                }
                Fix::new(text, [self.program.add_directive(around, &directive)])
            }
            None if lines[0] != lines[1] && first.at.is_in_function_of(&second.at) => Fix::in_words(format!(
                "put `#pragma omp {directive}` around lines {} and {}",
                lines[0], lines[1]
            )),
            None => {
                let unless = if map_type == "to" {
                    "; make that `tofrom` if a kernel writes it there, and add a `target update to` where the host changes it"
                } else {
                    ""
                };
                Fix::in_words(format!(
                    "keep it on the device, with `#pragma omp {directive}` around the calls that get here{unless}"
                ))
            }
        }
    }

    pub(super) fn poorly_divided(
        &self,
        site: Site,
        division: Division,
        iterations: u64,
        teams: u32,
    ) -> Option<Finding> {
        let (span, code) = (self.program.span(site)?, self.program.code(site));
        let directive = code.as_ref().and_then(|code| code.directives().next());
        let (count, league) = (counted(iterations, "iteration"), counted(teams.into(), "team"));
        let reword = |text: &str, word, new| {
            Fix::new(text, [directive.and_then(|directive| self.program.replace_word(directive, word, new))])
        };
        let (kind, message, fix) = match division {
            Division::Nobody => {
                let count = if iterations == MOST_ROUNDS { format!("at least {count}") } else { count };
                let who = if teams == 1 { "one thread" } else { "one thread of a team" };
                (
                    "idle-threads",
                    format!("{who} runs this loop, {count} with those of any inside it"),
                    self.divide_plain_loop(code.as_ref()),
                )
            }
            Division::Threads => {
                let message = format!("one team runs all {count} of this loop");
                let text = "use `target teams distribute parallel for`, so that the whole device works on it";
                let is_whole_kernel = directive
                    .is_some_and(|it| it.leaves.starts_with(&[Leaf::Target, Leaf::Parallel, Leaf::For]));
                let mut clauses = directive.into_iter().flat_map(|it| &it.clauses);
                let fix = if let Some(clause) = clauses.find(|it| matches!(it.kind, ClauseKind::NumTeams(_)))
                {
                    Fix::new(
                        "leave out `num_teams`, so that the whole device works on it",
                        [self.program.remove_clause(clause)],
                    )
                } else if is_whole_kernel {
                    reword(text, "parallel", "teams distribute parallel")
                } else {
                    Fix::in_words(text)
                };
                ("idle-threads", message, fix)
            }
            Division::Teams => {
                let text = "add `parallel for` after `distribute`, so that each team uses all its threads";
                (
                    "idle-threads",
                    format!("{league} share this loop's {count}, with one thread each"),
                    reword(text, "distribute", "distribute parallel for"),
                )
            }
            Division::EveryTeam => {
                let fix = match directive.map(|it| &it.leaves[..]) {
                    Some([Leaf::Parallel, Leaf::For, ..])
                        if code.as_ref().is_some_and(is_nested_in_teams) =>
                    {
                        reword(
                            "write `distribute parallel for`, which gives each team a part",
                            "parallel",
                            "distribute parallel",
                        )
                    }
                    _ => {
                        Fix::in_words("divide it among the teams, with `#pragma omp distribute parallel for`")
                    }
                };
                ("repeated-work", format!("each of {league} runs the whole of this loop"), fix)
            }
        };
        let kernel = self.kernel.as_ref().map(|(_, directive)| directive.span);
        Some(
            Finding::new(Diagnostic::advice(kind, span, message), "this loop")
                .and(kernel, "in this region")
                .with_fix(fix),
        )
    }

    fn divide_plain_loop(&self, code: Option<&Spot>) -> Fix {
        let text = |directive| format!("if its iterations are independent, use `#pragma omp {directive}`");
        let Some((code, directive)) = code.and_then(|code| Some((code, code.directives().next()?))) else {
            return Fix::in_words(text("parallel for"));
        };
        match &directive.leaves[..] {
            [Leaf::Target] => {
                let new = "target teams distribute parallel for";
                let edit = self.program.replace_word(directive, "target", new);
                Fix::new(
                    text(new),
                    [edit.filter(|_| is_whole_body(code, directive) && has_independent_iterations(code))],
                )
            }
            [Leaf::Target, Leaf::Simd] => {
                let new = "teams distribute parallel for simd";
                Fix::new(
                    format!("use `#pragma omp target {new}`"),
                    [self.program.replace_word(directive, "simd", new)],
                )
            }
            [.., Leaf::Teams] => Fix::in_words(text("distribute parallel for")),
            _ => Fix::in_words(text("parallel for")),
        }
    }
}

/// Whether the loop at `code` is a `for` that follows `directive` directly.
fn is_whole_body(code: &Spot, directive: &Construct) -> bool {
    let Body::Block(body) = &directive.body else { return false };
    is_for_loop(body) && code.plain_loop().is_some_and(|it| it.span == body.span)
}

/// Whether `distribute` could stand where the directive at `code` does (OpenMP 5.2, 11.6).
fn is_nested_in_teams(code: &Spot) -> bool {
    let mut around = code.statements().skip(1).skip_while(|it| !matches!(it.kind, StatementKind::OpenMp(_)));
    around.next().and_then(|it| it.as_construct()).is_some_and(|it| it.leaves.last() == Some(&Leaf::Teams))
}

/// Whether a loop may do more with an item than keeping it mapped allows for.
fn needs_updates(item: &Item, listed: &ListItem, around: &Statement, map_type: &str) -> bool {
    let is_input = map_type == "to";
    let is_trouble = |code: &Spot| code.directive(&Leaf::Target).is_none() || is_input && code.writes();
    is_input && flags(item).contains(MapFlags::FROM)
        || listed.accesses(item, Node::Statement(around)).iter().any(is_trouble)
}
