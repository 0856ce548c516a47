//! Reads of the wrong copy, or of none: `uninitialized-read`, `stale-read` and `lost-write`.

use ferry_abi::call::MapFlags;
use ferry_abi::check::{Access, Agent, Byte, Fact, Item, Line, Object, Site, Uncopied};
use ferry_diagnostics::Diagnostic;
use ferry_frontend::ast::{ClauseKind, Construct, ExpressionKind, Leaf, Node, Statement};
use ferry_middle::ir::Sharing;

use super::{Words, flags};
use crate::finding::Finding;
use crate::fix::Fix;
use crate::patterns::reduction_operator;
use crate::program::{ListItem, Spot, named_variable};

/// A `target update` to suggest.
struct Update<'a> {
    motion: &'static str,
    element: Option<String>,
    before: Option<&'a Statement>,
    line: u32,
}

/// Whether the host writes an item between the construct that maps it and a kernel.
fn is_filled_after(listed: &ListItem, item: &Item, kernel: &Construct) -> bool {
    let is_between = |code: &Spot| {
        code.expression().is_some_and(|it| listed.directive.span < it.span && it.span < kernel.span)
    };
    let mut accesses = listed.accesses(item, listed.at.path[0]).into_iter();
    accesses.any(|it| it.writes() && is_between(&it) && it.directive(&Leaf::Target).is_none())
}

/// A fix that copies all of a mapping would undo what the receiving side has written in it.
fn minding_both_sides(fix: Fix, at: &Byte) -> Fix {
    if !at.is_contested {
        return fix;
    }
    let text = format!("{}; both sides have written it, so copy only the part that is stale", fix.text);
    fix.reworded(text).guessed_if(true)
}

impl Words<'_> {
    pub(super) fn unwritten(&self, read: Access, at: &Byte) -> Option<Finding> {
        if let Object::Mapped(item) = &at.object
            && let Some(finding) = self.bare_pointer(read, item)
        {
            return Some(finding);
        }
        let code = self.program.code(read.site);
        let named = self.program.name(at, code.as_ref());
        let element = &named.element;
        let message = match read.agent {
            Agent::Host => {
                format!("the host reads {element}, which came back from a device that never wrote it")
            }
            _ => format!("the device reads {element}, which nothing has written"),
        };
        let finding = self.error("uninitialized-read", read, message)?.about(named.variable.clone());
        if let Some(line) = self.racing_assignment(read) {
            let fix = format!("it races with the write at line {line}, and came first; mend that race");
            return Some(finding.with_fix(Fix::in_words(fix)));
        }
        let first = Fix::in_words(format!("give {element} a value before this"));
        Some(match &at.object {
            Object::Mapped(item) if !flags(item).contains(MapFlags::TO) => {
                let listed = self.program.listed(item)?;
                let map_type = if flags(item).contains(MapFlags::FROM) { "tofrom" } else { "to" };
                let fix = (self.kernel.as_ref())
                    .filter(|(_, kernel)| is_filled_after(&listed, item, kernel))
                    .map(|(kernel, directive)| self.update_before(kernel, directive, at, None, None))
                    .unwrap_or_else(|| self.program.remap(&listed, &item.name, map_type));
                finding
                    .and(listed.span(), "this gives it room on the device, and copies nothing there")
                    .with_fix(fix)
            }
            Object::Declared { site, .. } => match code.and_then(|code| self.unprivatise(*site, &code)) {
                Some(private) => private(finding),
                None => finding.and_origin(named.origin).with_fix(first),
            },
            Object::DeviceBlock { .. } => finding.with_fix(Fix::in_words(
                "`omp_target_alloc` gives no values; fill it with `omp_target_memcpy` or a kernel",
            )),
            _ => finding.and_origin(named.origin).with_fix(first),
        })
    }

    /// The line of an assignment elsewhere that would have given a read its value, had they been in order.
    fn racing_assignment(&self, read: Access) -> Option<u32> {
        self.all.iter().find_map(|other| {
            let Fact::Race { accesses: [a, b], .. } = &other.fact else { return None };
            let (_, write) =
                [(a, b), (b, a)].into_iter().find(|(it, _)| it.site == read.site && !it.writes)?;
            let (write, read) = (self.program.code(write.site)?, self.program.code(read.site)?);
            let assignment =
                write.expression().filter(|it| matches!(it.kind, ExpressionKind::Assign { .. }))?;
            let is_earlier =
                assignment.span < read.expression()?.span && !read.lies_in(write.statements().next()?);
            is_earlier.then(|| self.program.line(assignment.span))
        })
    }

    /// If the unwritten variable is a `private` copy: a function that adds that clause, and the fix for it, to the
    /// finding.
    fn unprivatise(&self, declared: Site, read: &Spot) -> Option<impl FnOnce(Finding) -> Finding + use<>> {
        let (name, Sharing::Private) = self.program.place(declared)?.variable.clone()? else { return None };
        let (directive, clause, item) = read.directives().find_map(|directive| {
            directive.clauses.iter().find_map(|clause| {
                let ClauseKind::Private(items) = &clause.kind else { return None };
                let item = items.iter().find(|item| read.unit.variables[item.variable].name == name)?;
                Some((directive, clause, item))
            })
        })?;
        let reduces =
            directive.leaves.iter().any(|leaf| matches!(leaf, Leaf::Teams | Leaf::Parallel | Leaf::For));
        let new = match reduction_operator(read).filter(|_| reduces) {
            Some(operator) => format!("reduction({operator}: {name})"),
            None => format!("firstprivate({name})"),
        };
        let edit = self.program.move_item(directive, clause, item.span, &new);
        let (span, fix) =
            (item.span, Fix::new(format!("write `{new}` in place of `private({name})`"), [edit]));
        Some(move |finding: Finding| finding.and(span, "a private copy starts without a value").with_fix(fix))
    }

    pub(super) fn stale_on_device(
        &self,
        read: Access,
        at: &Byte,
        write: Option<Site>,
        skipped: Option<&Item>,
        is_attached: bool,
    ) -> Option<Finding> {
        let named = self.program.name(at, self.program.code(read.site).as_ref());
        let message =
            format!("the device reads an old {}: the host has changed it since it was copied", named.element);
        let mut finding = self.error("stale-read", read, message)?.about(named.variable);
        finding = finding.and(write.and_then(|site| self.program.span(site)), "the host changes it here");
        let present = skipped.and_then(|item| self.program.listed(item));
        finding = finding.and(present.map(|it| it.span()), "it is present already, so this copies nothing");
        let pointer = self.program.anchor(&at.object).filter(|anchor| anchor.is_pointer());
        let pointer =
            pointer.map(|anchor| anchor.name).or(is_attached.then(|| named.element.replace('`', "")));
        let fix = self.kernel.as_ref().map(|(kernel, directive)| {
            // A copy of the host's pointer would be no better.
            if let Some(pointer) = pointer {
                let clause = format!("map({pointer}[0:LENGTH])");
                return Fix::in_words(format!(
                    "map what it points to, with `{clause}`, which sets the device's pointer"
                ));
            }
            // The device may have changed the other elements, and the whole array would undo that.
            let is_lone = write
                .and_then(|site| self.program.code(site))
                .is_some_and(|it| it.runs_once() && it.lvalue().is_some());
            let element = self.program.anchor(&at.object).and_then(|anchor| anchor.designator(at.offset));
            let element =
                element.filter(|_| is_lone && write.is_some_and(|site| self.is_beside(site, kernel)));
            self.update_before(kernel, directive, at, skipped, element)
        });
        Some(finding.and_origin(named.origin).with_fix(fix.unwrap_or_default()))
    }

    fn is_beside(&self, site: Site, code: &Spot) -> bool {
        self.program.code(site).is_some_and(|it| it.is_in_function_of(code))
    }

    /// A `target update to` before a kernel, of one element or of all that is mapped.
    fn update_before(
        &self,
        kernel: &Spot,
        directive: &Construct,
        at: &Byte,
        skipped: Option<&Item>,
        element: Option<String>,
    ) -> Fix {
        let before = kernel.block_items(self.program).first().copied();
        let before = before.filter(|it| it.as_construct().is_some_and(|it| std::ptr::eq(it, directive)));
        let update = Update { motion: "to", element, before, line: self.program.line(directive.span) };
        self.update(update, at, skipped, kernel)
    }

    pub(super) fn stale_on_host(
        &self,
        read: Access,
        at: &Byte,
        write: Option<Site>,
        why: &Uncopied,
    ) -> Option<Finding> {
        let code = self.program.code(read.site);
        let named = self.program.name(at, code.as_ref());
        let reader = if read.agent == Agent::Host { "host" } else { "device" };
        let cause = match why {
            _ if read.agent != Agent::Host => {
                "its newer value was not copied back, and the host's was sent again"
            }
            Uncopied::Deferred(_) => "nothing has waited for the construct that copies it back",
            _ => "the device's newer value was not copied back",
        };
        let finding =
            self.error("stale-read", read, format!("the {reader} reads an old {}: {cause}", named.element))?;
        let finding = finding
            .about(named.variable)
            .and(write.and_then(|site| self.program.span(site)), "the device changes it here");
        // What the device reads went stale on the host before its kernel began.
        let code =
            if read.agent == Agent::Host { code } else { self.kernel.as_ref().map(|(at, _)| at.clone()) };
        let before = code.as_ref().and_then(|code| self.first_statement_after_device(code));
        let line = self.program.line(before.map_or(finding.diagnostic.span, |statement| statement.span));
        Some(match why {
            Uncopied::Unmapped(item) => {
                let listed = self.program.listed(item)?;
                let map_type = if flags(item).contains(MapFlags::TO) { "tofrom" } else { "from" };
                let fix = minding_both_sides(self.program.remap(&listed, &item.name, map_type), at);
                finding.and(listed.span(), "without `from`, this drops the device's copy").with_fix(fix)
            }
            Uncopied::Deferred(item) => {
                let edit = before.and_then(|statement| self.program.add_directive(statement, "taskwait"));
                let fix = Fix::new(format!("add `#pragma omp taskwait` before line {line}"), [edit]);
                let deferred = self.program.listed(item).map(|listed| listed.directive.span);
                finding.and(deferred, "with `nowait`, this may still be running").with_fix(fix)
            }
            Uncopied::Replaced(item) => {
                let listed = self.program.listed(item)?;
                let line = self.program.line(listed.span());
                let fix = format!("copy `{}` from the device at line {line}, and not to it", item.name);
                finding
                    .and(listed.span(), "this copies the old value over the new")
                    .with_fix(Fix::in_words(fix))
            }
            Uncopied::Present(skipped) => {
                let present = skipped.as_ref().and_then(|item| self.program.listed(item));
                let fix = code.map(|code| {
                    self.update(
                        Update { motion: "from", element: None, before, line },
                        at,
                        skipped.as_ref(),
                        &code,
                    )
                });
                let finding = finding
                    .and(present.map(|it| it.span()), "it stays mapped after this, so this copies nothing");
                finding.and_origin(named.origin).with_fix(fix.unwrap_or_default())
            }
        })
    }

    pub(super) fn clobbered(
        &self,
        read: Access,
        at: &Byte,
        write: Option<Site>,
        by: &Item,
    ) -> Option<Finding> {
        let named = self.program.name(at, self.program.code(read.site).as_ref());
        let message = format!(
            "the host reads an old {}: a copy from the device replaced its own newer value",
            named.element
        );
        let finding = self.error("stale-read", read, message)?.about(named.variable);
        let finding = finding.and(write.and_then(|site| self.program.span(site)), "the host changes it here");
        let finding = finding
            .and(self.program.listed(by).map(|it| it.span()), "this copies the device's old value over it");
        let fix = format!(
            "after the host's write, add `#pragma omp target update to({})`; or do not copy it back",
            by.name
        );
        Some(finding.with_fix(Fix::in_words(fix)))
    }

    pub(super) fn unordered(
        &self,
        read: Access,
        at: &Byte,
        write: Option<Site>,
        writer: &Line,
        update: Option<&Line>,
    ) -> Option<Finding> {
        let code = self.program.code(read.site);
        let named = self.program.name(at, code.as_ref());
        let reader = if read.agent == Agent::Host { "host" } else { "device" };
        let message = format!(
            "the {reader} may read an old {}: nothing has waited for the region that writes it",
            named.element
        );
        let finding = self.error("stale-read", read, message)?.about(named.variable);
        let update = update.and_then(|line| self.program.construct(line));
        let finding = finding
            .and(write.and_then(|site| self.program.span(site)), "the device changes it here")
            .and(
                self.program.construct(writer).map(|(_, it)| it.span),
                "with `nowait`, this may still be running",
            )
            .and(update.as_ref().map(|(_, it)| it.span), "this does not wait for it");
        let construct = update.as_ref().or(self.kernel.as_ref()).map(|(construct, _)| construct);
        Some(self.with_taskwait(finding, construct, code.as_ref()))
    }

    /// Proposes a `taskwait` before the construct, or else before the host's code.
    pub(super) fn with_taskwait(
        &self,
        finding: Finding,
        construct: Option<&Spot>,
        code: Option<&Spot>,
    ) -> Finding {
        let (before, or_else) = match construct {
            Some(construct) => {
                (construct.block_items(self.program).first().copied(), ", or order the two with `depend`")
            }
            None => (code.and_then(|code| self.first_statement_after_device(code)), ""),
        };
        let line = self.program.line(before.map_or(finding.diagnostic.span, |statement| statement.span));
        let edit = before.and_then(|statement| self.program.add_directive(statement, "taskwait"));
        finding.with_fix(Fix::new(format!("add `#pragma omp taskwait` before line {line}{or_else}"), [edit]))
    }

    /// The outermost statement around a read that runs no kernel, so that a copy before it is made once.
    fn first_statement_after_device<'c>(&self, read: &Spot<'c>) -> Option<&'c Statement> {
        let offloads = |node: Node| node.as_construct().is_some_and(|it| it.is_device_construct());
        let is_loop_or_read =
            |statement: &&Statement| Node::Statement(statement).path_to(&offloads).is_none();
        let calls = |statement: &&Statement| self.calls_own_function(read, statement);
        let items = read.block_items(self.program);
        let innermost =
            items.first().copied().filter(|it| is_loop_or_read(it) || read.expression().is_none());
        items.into_iter().take_while(|it| is_loop_or_read(it) && !calls(it)).last().or(innermost)
    }

    /// Such a call may run a kernel.
    fn calls_own_function(&self, code: &Spot, statement: &Statement) -> bool {
        let is_defined = |name| {
            self.program
                .units
                .iter()
                .flat_map(|it| &it.functions)
                .any(|it| it.name == name && it.definition.is_some())
        };
        let callee = Node::Statement(statement).find_expression(|it| {
            matches!(it.kind, ExpressionKind::Function(id) if is_defined(code.unit.functions[id].name.clone()))
        });
        callee.is_some()
    }

    /// A `target update` of the object at `at`, before a statement of the function that `code` is in.
    fn update(&self, update: Update, at: &Byte, skipped: Option<&Item>, code: &Spot) -> Fix {
        let Update { motion, element, before, line } = update;
        let (mapped, variable) = match &at.object {
            Object::Mapped(item) => (Some(item), None),
            Object::DeviceVariable { name, .. } => (None, Some(name.clone())),
            _ => (None, None),
        };
        let spell = |item: &Item| {
            let listed = self.program.listed(item).filter(|listed| listed.at.is_in_function_of(code))?;
            Some(listed.explicit.map_or(item.name.clone(), |(_, locator)| self.program.spell(locator)))
        };
        let is_whole = element.is_none();
        let in_scope = mapped
            .into_iter()
            .chain(skipped)
            .find_map(spell)
            .or(variable)
            .map(|whole| element.unwrap_or(whole));
        let name = in_scope.clone().or(mapped.map(|item| item.name.clone())).unwrap_or_else(|| "...".into());
        let device = |item: &Item| {
            let listed = self.program.listed(item).filter(|listed| listed.at.is_in_function_of(code))?;
            let clause =
                listed.directive.clauses.iter().find(|it| matches!(it.kind, ClauseKind::Device(_)))?;
            Some(format!(" {}", self.program.text(clause.span)))
        };
        let device = skipped.into_iter().chain(mapped).find_map(device).unwrap_or_default();
        let directive = format!("target update {motion}({name}){device}");
        let names = if in_scope.is_some() { "" } else { ", with the names that it has there" };
        let edit =
            in_scope.and(before).and_then(|statement| self.program.add_directive(statement, &directive));
        let fix = Fix::new(format!("add `#pragma omp {directive}` before line {line}{names}"), [edit]);
        if is_whole { minding_both_sides(fix, at) } else { fix }
    }

    pub(super) fn lost_write(&self, capture: Site, write: Site, read: Site) -> Option<Finding> {
        let place = self.program.place(capture)?;
        let (name, _) = place.variable.as_ref()?;
        let message =
            format!("the host never sees this write to `{name}`, since the region has its own copy");
        let directive = self.program.code(capture)?.directives().next()?;
        let sum = self.program.code(write).filter(|write| write.lvalue().and_then(named_variable).is_some());
        let is_combined = directive.leaves.iter().any(|leaf| matches!(leaf, Leaf::Teams | Leaf::Parallel));
        let has_nested_threads = |it: &&Spot| {
            it.directives()
                .take_while(|it| !std::ptr::eq(*it, directive))
                .any(|it| it.leaves.contains(&Leaf::Parallel))
        };
        let clause = match sum
            .as_ref()
            .filter(|it| is_combined && !has_nested_threads(it))
            .and_then(reduction_operator)
        {
            Some(operator) => format!("reduction({operator}: {name})"),
            None => format!("map(tofrom: {name})"),
        };
        let text = format!("add `{clause}` at line {}", self.program.line(directive.span));
        let is_pointer = sum.as_ref().and_then(Spot::lvalue).is_some_and(|it| it.ty.is_pointer());
        let fix = match is_pointer {
            true => Fix::in_words(format!(
                "bring back an index, since the device's addresses are not the host's; \
                 or add `private({name})`, if the region only uses it itself"
            )),
            false => Fix::new(text, [self.program.add_clause(directive, &clause)]),
        };
        let finding = Finding::new(
            Diagnostic::error("lost-write", self.program.span(write)?, message),
            "the device writes its copy here",
        );
        let finding = finding.and(place.span, "a scalar that no clause names is firstprivate");
        let finding = finding.and(self.program.span(read), "the host reads the old value here");
        Some(finding.about(name.to_string()).with_fix(fix))
    }
}
