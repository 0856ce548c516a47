//! One run of one construct, as lines of the trace: a heading, then a line for each item on the way
//! in, the launch, and a line for each item on the way out.

use std::collections::{BTreeMap, HashMap};
use std::fmt::Write;

use crate::construct::{Cause, Directive, DirectiveSite, Item};
use crate::mapping::Mapping;
use crate::observe::Action;
use crate::observe::wording::{self, ListedItems};

/// A mapper can give a construct any number of items.
const MOST_LINES: usize = 64;

pub struct TraceEntry {
    site: DirectiveSite,
    directive: Directive,
    has_launched: bool,
    listed: ListedItems,
    /// The lines that are complete.
    text: String,
    /// The others, by the address of their item, which is in the construct's order.
    open: BTreeMap<usize, String>,
}

impl TraceEntry {
    pub fn new(
        device: usize,
        site: DirectiveSite,
        directive: Directive,
        is_deferred: bool,
        items: &[Item],
    ) -> Self {
        let listed = ListedItems::among(items);
        let device = if device == 0 { String::new() } else { format!(" on device {device}") };
        let text = format!("{site}: {}{device}\n", directive.title(is_deferred));
        Self { site, directive, has_launched: false, listed, text, open: BTreeMap::new() }
    }

    pub fn act(&mut self, item: &Item, mapping: Option<&Mapping>, action: Action) {
        if !self.listed.is_worth_telling(item, mapping, action) {
            return;
        }
        let is_leaving = self.has_launched || self.directive == Directive::DataEnd;
        let line = self.open.entry(std::ptr::from_ref(item).addr());
        let line = line.and_modify(|line| line.push(';')).or_insert_with(|| match item.cause() {
            Cause::Holder if is_leaving => format!("unmap the room for {}:", item.name),
            _ if is_leaving => format!("unmap {}:", item.name),
            _ => wording::clause(item, self.directive) + ":",
        });
        _ = write!(line, " {}", wording::action(self.site, item, mapping, action));
    }

    pub fn launch(&mut self, line: &str) {
        self.has_launched = true;
        self.close_lines();
        _ = writeln!(self.text, "ferry:   {line}");
    }

    /// All so far. The heading lacks its start.
    pub fn text(&mut self) -> &str {
        self.close_lines();
        &self.text
    }

    /// Lines that are the same, as those of a mapper's elements, are given once.
    fn close_lines(&mut self) {
        let lines = std::mem::take(&mut self.open);
        let mut counts: HashMap<&str, u64> = HashMap::new();
        lines.values().for_each(|line| *counts.entry(line).or_default() += 1);
        let mut distinct = lines.values().filter_map(|line| counts.remove_entry(line.as_str()));
        for (line, count) in distinct.by_ref().take(MOST_LINES) {
            let times = if count == 1 { String::new() } else { format!(" (× {count})") };
            _ = writeln!(self.text, "ferry:   {line}{times}");
        }
        if let more @ 1.. = distinct.map(|(_, count)| count).sum() {
            _ = writeln!(self.text, "ferry:   and {}", wording::NumberOf::<u64>(more, "more item"));
        }
    }
}
