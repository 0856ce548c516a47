//! Accesses that miss their object: `unmapped-access`, `out-of-bounds` and `foreign-stack-access`.

use std::ops::Range;

use ferry_abi::check::{Access, Agent, Byte, Fact, Item, Object, Site};
use ferry_diagnostics::{Diagnostic, counted};
use ferry_frontend::ast::{
    Body, ClauseKind, Comparison, Construct, DeclareTarget, Expression, ExpressionKind, Locator, Section,
    StaticStorage, Storage,
};

use super::{Words, verb};
use crate::finding::Finding;
use crate::fix::Fix;
use crate::naming::Anchor;
use crate::program::{Spot, is_known_at, is_variable, map_items, named_variable};

/// An address below this is taken for a member or element of what a null pointer points to.
const NULL_PAGE: u64 = 4096;

fn is_bare_pointer(item: &Locator) -> bool {
    item.sections.is_empty() && item.base.ty.is_pointer()
}

/// Whether a section starts at the same place each time, so that one run's numbers can stand in it.
fn has_fixed_start(item: &Locator) -> bool {
    item.sections.first().is_none_or(|section| section.start.as_integer().is_some())
}

impl<'a> Words<'a> {
    pub(super) fn host_pointer(
        &self,
        access: Access,
        address: u64,
        pointee: Option<&Byte>,
        argument: Option<&Item>,
    ) -> Option<Finding> {
        let code = self.program.code(access.site);
        if let Some(finding) = code.as_ref().and_then(|code| self.unmapped_link(access, code)) {
            return Some(finding);
        }
        let followed = code.as_ref().and_then(|code| {
            let pointer = code.lvalue()?.base_pointer()?;
            Some((pointer, Anchor::of_pointer(self.program, pointer, code.unit)?))
        });
        let name =
            followed.as_ref().map(|(_, anchor)| anchor.name.clone()).or(argument.map(|it| it.name.clone()));
        let subject = name.as_ref().map_or_else(|| "this pointer".into(), |name| format!("`{name}`"));
        if address < NULL_PAGE {
            let message = format!("the device {} through {subject}, which is null", verb(access));
            let fix = Fix::in_words("give the pointer a value before the region uses it");
            return Some(self.error("unmapped-access", access, message)?.about(name).with_fix(fix));
        }
        let message = format!(
            "the device {} through {subject}, which points to memory that is not mapped",
            verb(access)
        );
        let mut finding = self.error("unmapped-access", access, message)?.about(name);
        if let Some((span, word)) = pointee.and_then(|byte| self.program.name(byte, None).origin) {
            finding = finding.and(span, format!("it points into the host's memory, {word}"));
        }
        let Some((at, directive)) = &self.kernel else { return Some(finding) };
        let is_held =
            followed.as_ref().is_some_and(|(it, _)| !matches!(it.kind, ExpressionKind::Variable(_)));
        let note = if is_held {
            "mapping an object does not map what it points to"
        } else {
            "this maps no section of it"
        };
        finding = finding.and(directive.span, note);

        let is_nameable = |pointer| {
            code.as_ref().is_some_and(|it| it.is_inside(directive)) && is_known_at(pointer, directive)
        };
        let anchor = match (followed, argument) {
            (Some((pointer, anchor)), _) if is_nameable(pointer) => Some(anchor),
            (_, Some(argument)) => self.passed_pointer(at, directive, &argument.name),
            _ => None,
        };
        let promise = directive.clauses.iter().find(|clause| match &clause.kind {
            ClauseKind::IsDevicePtr(items) => items.iter().any(|item| {
                anchor.as_ref().is_some_and(|it| *it.name == *at.unit.variables[item.variable].name)
            }),
            _ => false,
        });
        if let Some(promise) = promise {
            let fix = "`is_device_ptr` is for addresses from `omp_target_alloc` or `use_device_ptr`; \
                       map a section of this one instead";
            return Some(
                finding.and(promise.span, "this passes it on as it is").with_fix(Fix::in_words(fix)),
            );
        }
        let fix = anchor.map(|anchor| self.map_section(&anchor, pointee, code.as_ref(), at, directive));
        let in_general = "map what each such pointer points to, once the pointers themselves are mapped. \
                          For an array of rows, that is `target enter data map(to: rows[i][0:n])` in a loop";
        Some(finding.with_fix(fix.unwrap_or_else(|| Fix::in_words(in_general))))
    }

    /// For a pointer that the device follows, though `map(from: p)` or its like gave it no value.
    pub(super) fn bare_pointer(&self, read: Access, item: &Item) -> Option<Finding> {
        let (listed, load) = (self.program.listed(item)?, self.program.code(read.site)?);
        let (_, locator) =
            listed.explicit.filter(|(_, it)| is_bare_pointer(it) && read.agent != Agent::Host)?;
        let pointer = load.lvalue()?.span;
        let follows =
            |it: &Spot| it.lvalue().and_then(Expression::base_pointer).is_some_and(|it| it.span == pointer);
        let access = (1..load.path.len())
            .rev()
            .map(|end| Spot { unit: load.unit, path: load.path[..end].to_vec() })
            .find(follows)?;
        let (name, length) = (self.program.spell(locator), self.loop_limit(&access, listed.directive));
        let section = format!("{name}[0:{}]", length.as_deref().unwrap_or("LENGTH"));
        let text = format!("write `{section}` in place of `{name}` at line {}", item.construct.line);
        let message = format!("the device follows `{name}`, but what that points to is not mapped");
        let finding = self.error("unmapped-access", read, message)?.about(name);
        let finding = finding.and(locator.span, "without a section, this maps only the pointer");
        Some(finding.with_fix(Fix::new(text, [length.and(self.program.replace(locator.span, section))])))
    }

    /// For an access to a `declare target link` variable, which has no storage on the device until it is mapped.
    fn unmapped_link(&self, access: Access, code: &Spot) -> Option<Finding> {
        let id = named_variable(code.lvalue()?)?;
        let (variable, (kernel, directive)) = (&code.unit.variables[id], self.kernel.as_ref()?);
        let Storage::Static(StaticStorage { declare_target: Some(DeclareTarget::Link), .. }) =
            variable.storage
        else {
            return None;
        };
        let name = &variable.name;
        let message = format!("the device {} `{name}`, which is not mapped", verb(access));
        let (clause, line) = (format!("map({name})"), self.program.line(directive.span));
        let is_known = std::ptr::eq(code.unit, kernel.unit) && id < directive.first_variable;
        let edit = self.program.add_clause(directive, &clause).filter(|_| is_known);
        let finding = self.error("unmapped-access", access, message)?.about(name.to_string());
        let finding = finding
            .and(variable.span, "with `declare target link`, this is on the device only while it is mapped")
            .and(directive.span, "this does not map it");
        Some(finding.with_fix(Fix::new(format!("add `{clause}` at line {line}"), [edit])))
    }

    /// The pointer variable of this name that a region uses.
    fn passed_pointer(&self, at: &Spot<'a>, directive: &Construct, name: &str) -> Option<Anchor<'a>> {
        let pointer = at.path.last()?.find_expression(|it| {
            matches!(it.kind, ExpressionKind::Variable(id) if *at.unit.variables[id].name == *name)
                && is_known_at(it, directive)
        })?;
        Anchor::of_pointer(self.program, pointer, at.unit)
    }

    fn map_section(
        &self,
        anchor: &Anchor,
        pointee: Option<&Byte>,
        access: Option<&Spot>,
        at: &Spot,
        directive: &Construct,
    ) -> Fix {
        let object = pointee.map(|byte| &byte.object);
        let mut in_kernel = self.all.iter().filter(|other| other.kernel == self.seen.kernel);
        let is_written = in_kernel.any(|other| match &other.fact {
            Fact::HostPointer { access, pointee, .. } => {
                access.writes && pointee.as_ref().map(|it| &it.object) == object
            }
            _ => false,
        });
        // One site stands for both halves of `p[i] *= 2`.
        let is_update =
            access.and_then(Spot::expression).is_some_and(|it| matches!(it.kind, ExpressionKind::Update(_)));
        let is_written = is_written || is_update;
        let block = match (object, anchor.stride()) {
            (Some(Object::Declared { site, bytes }), Some(stride)) => Some((*site, *bytes as i64, stride)),
            _ => None,
        };
        let spelt = (block
            .and_then(|(site, _, stride)| self.program.allocated_length(site, stride, at, directive)))
        .or_else(|| self.loop_limit(access?, directive));
        let is_guess = spelt.is_none();
        let length = spelt.or(block.map(|(_, bytes, stride)| (bytes / stride).to_string()));
        let (map_type, line) = (if is_written { "tofrom" } else { "to" }, self.program.line(directive.span));
        let section = format!("{}[0:{}]", anchor.name, length.as_deref().unwrap_or("LENGTH"));
        let clause = format!("map({map_type}: {section})");
        if let Some((old, item)) =
            map_items(directive).find(|(_, it)| is_bare_pointer(it) && *it.text == anchor.name)
        {
            let text =
                format!("write `{clause}` at line {line}; without a section, only the pointer is mapped");
            return Fix::new(text, [length.and(self.program.move_item(directive, old, item.span, &clause))])
                .guessed_if(is_guess);
        }
        Fix::new(
            format!("add `{clause}` at line {line}"),
            [length.and(self.program.add_clause(directive, &clause))],
        )
        .guessed_if(is_guess)
    }

    /// `n`, if the access is `a[i]` in a divided loop over `i < n`, and `n` means the same at `directive`.
    fn loop_limit(&self, access: &Spot, directive: &Construct) -> Option<String> {
        let ExpressionKind::Dereference(address) = &access.lvalue()?.kind else { return None };
        let ExpressionKind::Offset { pointer, count, subtract: false } = &address.kind else { return None };
        let ExpressionKind::Load(index) = &count.without_conversions().kind else { return None };
        let nests = access
            .directives()
            .filter_map(|it| if let Body::Loops(nest) = &it.body { Some(nest) } else { None });
        let counted = nests.flat_map(|nest| &nest.loops).find(|it| is_variable(index, it.variable))?;
        let is_row = pointer.contains(&|it| matches!(it.kind, ExpressionKind::Offset { .. }));
        let holds = counted.test == Comparison::Less && !is_row && access.is_inside(directive);
        (holds && is_known_at(&counted.limit, directive)).then(|| self.program.text(counted.limit.span))
    }

    pub(super) fn device_pointer(&self, access: Access) -> Option<Finding> {
        let name = self.followed_pointer(access);
        let subject = name.as_ref().map_or_else(|| "this pointer".into(), |name| format!("`{name}`"));
        let message = format!("the host {} through {subject}, which holds a device address", verb(access));
        let fix =
            "use it inside a `target` region with `is_device_ptr`, or copy the data with `omp_target_memcpy`";
        Some(self.error("unmapped-access", access, message)?.about(name).with_fix(Fix::in_words(fix)))
    }

    pub(super) fn dangling(&self, access: Access, object: &Object) -> Option<Finding> {
        let named = self.program.name(&Byte::new(object.clone(), 0), None);
        let (what, fix) = match object {
            Object::Mapped(item) => (
                format!("`{}` after it was unmapped", item.name),
                "keep it mapped while the device holds its address, or map it again with the pointer to it",
            ),
            _ => ("memory that has been freed".into(), "free it after its last use"),
        };
        let finding = self.error("unmapped-access", access, format!("the device {} {what}", verb(access)))?;
        let variable = named.variable.or_else(|| self.followed_pointer(access));
        Some(finding.and_origin(named.origin).about(variable).with_fix(Fix::in_words(fix)))
    }

    fn followed_pointer(&self, access: Access) -> Option<String> {
        let pointer = self.program.code(access.site)?.lvalue().and_then(Expression::base_pointer)?;
        Some(self.program.text(pointer.span))
    }

    pub(super) fn out_of_bounds(
        &self,
        access: Access,
        at: &Byte,
        host_extent: Option<&Range<i64>>,
    ) -> Option<Finding> {
        let code = self.program.code(access.site);
        let (named, anchor) = (self.program.name(at, code.as_ref()), self.program.anchor(&at.object));
        let (inside, whole) = match &at.object {
            Object::Mapped(item) => {
                (item.section.clone(), format!("`{}`, mapped at line {}", item.name, item.construct.line))
            }
            Object::Declared { bytes, .. }
            | Object::DeviceVariable { bytes, .. }
            | Object::DeviceBlock { bytes } => {
                let size = match anchor.as_ref().and_then(Anchor::stride) {
                    Some(stride) => counted(bytes / stride as u64, "element"),
                    None => counted(*bytes, "byte"),
                };
                let name =
                    anchor.as_ref().map_or_else(|| "its block".into(), |anchor| format!("`{}`", anchor.name));
                (0..*bytes as i64, format!("{name}, which has {size}"))
            }
            Object::Unknown => (0..0, "its object".into()),
        };
        // The host misses an object only through a routine such as `omp_target_memcpy`.
        if access.agent == Agent::Host {
            let (side, what) = if access.writes { ("destination", "to") } else { ("source", "from") };
            let message = format!("the {side} of this copy reaches outside {whole}");
            let fix =
                format!("keep the offset and the length, which count bytes, inside what it copies {what}");
            let finding = self.error("out-of-bounds", access, message)?.and_origin(named.origin);
            return Some(finding.about(named.variable).with_fix(Fix::in_words(fix)));
        }
        let element = if inside.contains(&at.offset) { "part of this" } else { &named.element };
        let finding = self.error("out-of-bounds", access, format!("{element} is outside {whole}"))?;
        // One section should serve every access that misses it.
        let needed = self.all.iter().fold(inside.clone(), |needed, other| match &other.fact {
            Fact::OutOfBounds { at: there, strays, .. } if there.object == at.object => {
                needed.start.min(strays.start)..needed.end.max(strays.end)
            }
            _ => needed,
        });
        let host_has_it = host_extent.is_none_or(|host| host.start <= needed.start && needed.end <= host.end);
        let wider = match &at.object {
            Object::Mapped(item) if host_has_it && needed.start >= 0 => {
                anchor.as_ref().and_then(|anchor| self.widen(item, anchor, &needed, at.offset, code.as_ref()))
            }
            _ => None,
        };
        let range =
            anchor.as_ref().and_then(|anchor| anchor.section(&inside)).filter(|range| !range.is_empty());
        let fix = wider.unwrap_or_else(|| match range {
            Some(range) => {
                Fix::in_words(format!("keep the index between {} and {}", range.start, range.end - 1))
            }
            None => Fix::in_words("keep the access inside the object, or make that larger"),
        });
        Some(finding.and_origin(named.origin).about(named.variable).with_fix(fix))
    }

    /// Makes a mapped item cover `needed`, or maps the member at `offset` beside it.
    fn widen(
        &self,
        item: &Item,
        anchor: &Anchor,
        needed: &Range<i64>,
        offset: i64,
        access: Option<&Spot>,
    ) -> Option<Fix> {
        let listed = self.program.listed(item)?;
        let (_, locator) = listed.explicit?;
        let (line, is_of_anchor) = (item.construct.line, self.program.text(locator.base.span) == anchor.name);
        if locator.sections.is_empty() || !is_of_anchor {
            let text = format!(
                "map `{}` too at line {line}, or the whole of `{}`",
                anchor.designator(offset)?,
                anchor.name
            );
            return Some(Fix::in_words(text));
        }
        if !has_fixed_start(locator) {
            let text =
                format!("widen `{}` at line {line} to all that the region uses", self.program.spell(locator));
            return Some(Fix::in_words(text + "; the second number of a section is its length"));
        }
        let section = anchor.section(needed)?;
        let limit = access
            .and_then(|access| self.loop_limit(access, listed.directive))
            .filter(|_| section.start == 0);
        let is_guess = limit.is_none();
        let length = limit.unwrap_or_else(|| (section.end - section.start).to_string());
        let new = format!("{}[{}:{length}]", anchor.name, section.start);
        let text = format!("map `{new}` at line {line}; the second number of a section is its length");
        Some(Fix::new(text, [self.program.replace(locator.span, new)]).guessed_if(is_guess))
    }

    pub(super) fn long_section(
        &self,
        item: &Item,
        declared: Site,
        extent: &Range<i64>,
        is_used: bool,
    ) -> Option<Finding> {
        let (listed, anchor) = (self.program.listed(item)?, self.program.item_anchor(item));
        let stride = anchor.as_ref().and_then(Anchor::stride);
        let size = |bytes: i64| match stride {
            Some(stride) => counted((bytes / stride).unsigned_abs(), "element"),
            None => counted(bytes.unsigned_abs(), "byte"),
        };
        let (section, name) =
            (&item.section, listed.explicit.map_or(item.name.clone(), |(_, it)| self.program.spell(it)));
        let message = if section.start < extent.start {
            format!("`{name}` starts {} before the host's memory", size(extent.start - section.start))
        } else {
            let (asked, there) =
                (size(section.end - section.start), size((extent.end - section.start).max(0)));
            format!("`{name}` maps {asked}, and the host has {there} there")
        };
        let shorter = || {
            let (anchor, stride, (_, locator)) = (anchor.as_ref()?, stride?, listed.explicit?);
            if !has_fixed_start(locator) {
                return self.end_for_length(locator, section.end - section.start <= extent.end);
            }
            let start = section.start.max(extent.start);
            let spelt = self.program.allocated_length(declared, stride, &listed.at, listed.directive);
            let spelt = spelt.filter(|_| start == extent.start);
            let is_guess = spelt.is_none();
            let length = spelt.unwrap_or(((extent.end - start) / stride).to_string());
            let new = format!("{}[{}:{length}]", anchor.name, start / stride);
            let text = format!("map `{new}`; a section is `[start:length]`, and counts elements, not bytes");
            let fits = start < extent.end && self.program.text(locator.base.span) == anchor.name;
            fits.then(|| Fix::new(text, [self.program.replace(locator.span, new)]).guessed_if(is_guess))
        };
        let fix = match is_used {
            true => Fix::in_words(
                "the kernel uses the excess too, so correct the count or make the host's object larger",
            ),
            false => shorter().unwrap_or_else(|| Fix::in_words("keep the section inside the host's object")),
        };
        let finding = Finding::new(Diagnostic::error("out-of-bounds", listed.span(), message), "mapped here");
        let finding = finding.and(listed.continued_directive(self.program), "in this construct");
        let finding =
            finding.and(self.program.span(declared), format!("this has {}", size(extent.end - extent.start)));
        Some(finding.about(anchor.map(|anchor| anchor.name)).with_fix(fix))
    }

    /// For `v[start:end]`, if the object reaches to that end.
    fn end_for_length(&self, item: &Locator, reaches: bool) -> Option<Fix> {
        let [Section { start, length, stride: None, row: None }] = &item.sections[..] else { return None };
        let [base, start, end] = [item.base.span, start.span, length.span].map(|it| self.program.text(it));
        let is_word = start.chars().all(|it| it.is_alphanumeric() || it == '_');
        let taken = if is_word { start.clone() } else { format!("({start})") };
        let new = format!("{base}[{start}:{end} - {taken}]");
        let text = format!("if `{end}` is where it ends, map `{new}`; a section is `[start:length]`");
        reaches.then(|| Fix::new(text, [self.program.replace(item.span, new)]).guessed_if(true))
    }

    pub(super) fn foreign_stack(
        &self,
        access: Access,
        (team, thread): (u32, u32),
        object: &Object,
    ) -> Option<Finding> {
        let code = self.program.code(access.site);
        let named = self.program.name(&Byte::new(object.clone(), 0), code.as_ref());
        let what = named.variable.as_ref().map_or(named.element, |variable| format!("`{variable}`"));
        let message = format!(
            "{} {} {what}, which is on the stack of thread {thread} of team {team}",
            self.agent(access.agent),
            verb(access)
        );
        let fix = "leave out `--placement=local`, so that ferry moves it to memory that the threads share";
        let finding = self.error("foreign-stack-access", access, message)?;
        Some(finding.and_origin(named.origin).about(named.variable).with_fix(Fix::in_words(fix)))
    }
}
