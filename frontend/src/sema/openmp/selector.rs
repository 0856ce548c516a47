//! Context selectors: reading them, and choosing among them (OpenMP 5.2, 7.1 to 7.3).
//!
//! The host and the device share one tree. Where they choose differently, the tree tests [`Builtin::OnDevice`], which
//! each side's compilation replaces by a constant.

use ferry_diagnostics::{Diagnostic, Span};

use super::keywords::{MEMORY_ORDERS, alternatives, find};
use crate::ast::*;
use crate::sema::conversion::convert;
use crate::sema::operator::{compare, logical, unary};
use crate::sema::{Checked, Sema};
use crate::suggest::with_suggestion;
use crate::syntax::{self, Group, Identifier, Infix, Modifier, ModifierForm};
use crate::vocabulary::{DEVICE_KINDS, Side};

const REQUIREMENTS: [&str; 4] =
    ["unified_address", "unified_shared_memory", "dynamic_allocators", "reverse_offload"];

/// Each set, with its traits.
#[rustfmt::skip]
const SETS: &[(&str, &[&str])] = &[
    ("construct", &["target", "teams", "parallel", "for", "simd", "dispatch"]),
    ("device", &["kind", "arch", "isa"]),
    ("target_device", &["kind", "arch", "isa", "device_num"]),
    ("implementation", &[
        "vendor", "extension", "requires", "atomic_default_mem_order",
        REQUIREMENTS[0], REQUIREMENTS[1], REQUIREMENTS[2], REQUIREMENTS[3],
    ]),
    ("user", &["condition"]),
];

#[derive(Clone, Default)]
pub struct Selector {
    pub constructs: Vec<&'static str>,
    properties: Vec<Property>,
    /// The sum of its `score` modifiers.
    score: u128,
    /// clang's `extension(match_any)`: one property is enough.
    needs_one: bool,
}

#[derive(Clone)]
struct Property {
    /// Its set, its trait and its own text.
    key: (&'static str, &'static str, Name),
    /// Whether it holds on the host, and on the device. What only the run can tell is no constant.
    holds: [Expression; 2],
}

/// Which of several alternatives to take, by its index.
pub enum Choice {
    Take(Option<usize>),
    If(Expression, Box<[Choice; 2]>),
}

impl Selector {
    /// Adds what the `begin declare variant` around it asks for.
    pub fn include(&mut self, outer: &Self) {
        self.constructs.splice(..0, outer.constructs.iter().copied());
        self.properties.extend_from_slice(&outer.properties);
        self.score = self.score.saturating_add(outer.score);
        self.needs_one |= outer.needs_one;
    }

    fn is_strict_subset_of(&self, other: &Self) -> bool {
        let size = |it: &Self| it.constructs.len() + it.properties.len();
        size(self) < size(other)
            && self.constructs.iter().all(|name| other.constructs.contains(name))
            && self.properties.iter().all(|own| other.properties.iter().any(|it| it.key == own.key))
    }

    /// Its score and the condition under which it matches, unless it cannot.
    fn rate(&self, side: Side, context: &[&str], span: Span) -> Option<(u128, Expression)> {
        let power = |exponent: usize| 1u128.checked_shl(exponent as u32).unwrap_or(u128::MAX);
        let (mut score, mut outer) = (self.score.saturating_add(1), context);
        for name in self.constructs.iter().rev() {
            outer = &outer[..outer.iter().rposition(|it| it == name)?];
            score = score.saturating_add(power(outer.len()));
        }
        for (rank, name) in ["kind", "arch", "isa"].into_iter().enumerate() {
            if self.properties.iter().any(|it| it.key.1 == name && &*it.key.2 != "any") {
                score = score.saturating_add(power(context.len() + rank));
            }
        }
        let (operator, neutral) = if self.needs_one { (Infix::Or, 0) } else { (Infix::And, 1) };
        let mut conditions: Vec<_> =
            self.properties.iter().map(|it| it.holds[side as usize].clone()).collect();
        conditions.retain(|it| it.as_integer() != Some(neutral));
        let decisive = conditions.iter().find(|it| it.as_integer().is_some()).cloned();
        let condition =
            decisive.or_else(|| conditions.into_iter().reduce(|a, b| logical(operator, a, b, span)));
        let condition = condition.unwrap_or(truth(neutral == 1 || self.properties.is_empty(), span));
        (condition.as_integer() != Some(0)).then_some((score, condition))
    }
}

fn truth(holds: bool, span: Span) -> Expression {
    Expression::integer(holds.into(), Integer::Int, span)
}

impl Choice {
    pub fn either(condition: Expression, then: Self, otherwise: Self) -> Self {
        Self::If(condition, Box::new([then, otherwise]))
    }

    /// `contexts` has the host's constructs and the device's. Of equal scores, the first wins.
    pub fn among(selectors: &[&Selector], contexts: [Vec<&str>; 2], span: Span) -> Self {
        let [host, device] = Side::BOTH.map(|side| {
            let rate = |(index, it): (usize, &&Selector)| {
                Some((index, it.rate(side, &contexts[side as usize], span)?))
            };
            let mut candidates: Vec<_> = selectors.iter().enumerate().filter_map(rate).collect();
            let all: Vec<_> = candidates.iter().map(|(index, _)| selectors[*index]).collect();
            candidates.sort_by_key(|(index, (score, _))| {
                let is_subsumed = all.iter().any(|other| selectors[*index].is_strict_subset_of(other));
                std::cmp::Reverse(if is_subsumed { 0 } else { *score })
            });
            let first_static =
                candidates.iter().position(|(_, (_, condition))| condition.as_integer().is_some());
            let last = first_static.map(|at| candidates.split_off(at)[0].0);
            (candidates, last)
        });
        let order =
            |(tested, last): &(Vec<(usize, _)>, _)| (Vec::from_iter(tested.iter().map(|it| it.0)), *last);
        let is_same = order(&host) == order(&device);
        let [host, device] = [host, device].map(|(tested, last)| {
            tested.into_iter().rfold(Self::Take(last), |rest, (index, (_, condition))| {
                Self::either(condition, Self::Take(Some(index)), rest)
            })
        });
        let on_device =
            Expression { kind: ExpressionKind::Builtin(Builtin::OnDevice, Vec::new()), ty: Type::INT, span };
        if is_same { host } else { Self::either(on_device, device, host) }
    }
}

impl Sema<'_> {
    /// The constructs around the current statement, for the host and for the device. One that no selector can name
    /// still counts towards the scores.
    pub(super) fn contexts(&self, is_dispatched: bool) -> [Vec<&'static str>; 2] {
        let function = self.body.function;
        let variant = self.openmp.variants.values().flatten().find(|it| Some(it.function) == function);
        let mut context = variant.map_or(Vec::new(), |it| it.selector.constructs.clone());
        context.retain(|name| *name != "dispatch");
        for enclosing in &self.openmp.enclosing {
            if enclosing.leaf == Leaf::Target {
                context.clear();
            }
            context.push(match enclosing.leaf {
                Leaf::Target => "target",
                Leaf::Teams => "teams",
                Leaf::Parallel => "parallel",
                Leaf::For => "for",
                Leaf::Simd => "simd",
                _ => "",
            });
        }
        context.extend(is_dispatched.then_some("dispatch"));
        let implied = (context.first() != Some(&"target")).then_some("target");
        [context.clone(), implied.into_iter().chain(context).collect()]
    }

    /// The selector of a `match` or `when` clause.
    pub(super) fn selector(&mut self, clause: &syntax::Clause) -> Checked<Selector> {
        let mut selector = Selector::default();
        if clause.modifiers.is_empty() {
            return self.error("invalid-clause", clause.span, format!("`{}` needs a selector", clause.name));
        }
        for set in &clause.modifiers {
            let name = self.one_of(&set.word, "a selector set", SETS.iter().map(|(name, _)| *name))?;
            let Some(traits) = group_of(set).filter(|it| it.arguments.is_empty() && !it.modifiers.is_empty())
            else {
                return self.error("syntax", set.word.span, format!("expected `{name} = {{...}}`"));
            };
            let is_gpu =
                (name == "target_device").then(|| self.is_gpu(&traits.modifiers, clause.span)).transpose()?;
            for item in &traits.modifiers {
                self.add_trait(name, item, is_gpu.as_ref(), &mut selector)?;
            }
        }
        Ok(selector)
    }

    fn one_of(
        &mut self,
        word: &Identifier,
        what: &str,
        names: impl Iterator<Item = &'static str> + Clone,
    ) -> Checked<&'static str> {
        names.clone().find(|name| **name == *word.name).map(Ok).unwrap_or_else(|| {
            let message = format!("`{}` is not {what}: expected {}", word.name, alternatives(names.clone()));
            self.report(with_suggestion(
                Diagnostic::error("invalid-clause", word.span, message),
                &word.name,
                names,
            ))
        })
    }

    /// Whether the device that a `target_device` set asks about is a GPU.
    fn is_gpu(&mut self, traits: &[Modifier], span: Span) -> Checked<Expression> {
        let number = traits.iter().find(|it| &*it.word.name == "device_num").and_then(group_of);
        let number = match number.and_then(|it| it.arguments.first()) {
            Some(number) => self.integer_value(&number.expression, "a device number")?,
            None => self.routine_call("omp_get_default_device", Vec::new(), span)?,
        };
        let count = self.routine_call("omp_get_num_devices", Vec::new(), span)?;
        let [number, count] = [number, count].map(|it| convert(it, &Type::SIZE));
        Ok(compare(Comparison::Less, number, count, span))
    }

    fn add_trait(
        &mut self,
        set: &'static str,
        item: &Modifier,
        is_gpu: Option<&Expression>,
        selector: &mut Selector,
    ) -> Checked<()> {
        let (span, traits) = (item.word.span, find(SETS, set).unwrap_or_default());
        let name = self.one_of(&item.word, &format!("a trait of `{set}`"), traits.iter().copied())?;
        let mut add =
            |text: &str, holds| selector.properties.push(Property { key: (set, name, text.into()), holds });
        let both = |holds: Expression| [holds.clone(), holds];
        let group = match group_of(item) {
            Some(_) if set == "construct" => {
                return self.refuse(span, "properties in a `construct` selector");
            }
            None if set == "construct" => {
                selector.constructs.push(name);
                return Ok(());
            }
            None if REQUIREMENTS.contains(&name) => {
                add("", both(truth(self.is_required(name), span)));
                return Ok(());
            }
            Some(group) if !group.arguments.is_empty() => group,
            _ => {
                return self.error(
                    "invalid-clause",
                    span,
                    format!("`{name}` needs a property in parentheses"),
                );
            }
        };
        for syntax::Argument { expression, text } in &group.arguments {
            let word = Identifier { name: text.trim_matches('"').into(), span: expression.span };
            if name == "kind" {
                self.one_of(&word, "a kind of device", DEVICE_KINDS.into_iter())?;
            }
            let word = &*word.name;
            let holds = match (name, is_gpu) {
                ("condition", _) => {
                    let condition = self.condition(expression)?;
                    both(self.evaluate_integer(&condition, true).map_or(condition, |it| truth(it != 0, span)))
                }
                ("extension", _) if matches!(word, "match_any" | "match_all" | "allow_templates") => {
                    selector.needs_one |= word == "match_any";
                    continue;
                }
                ("extension", _) => {
                    return self.refuse(expression.span, format!("the selector's extension `{word}`"));
                }
                ("requires", _) => both(truth(self.is_required(word), span)),
                ("atomic_default_mem_order", _) => {
                    let order = self.openmp.default_memory_order.unwrap_or(MemoryOrder::Relaxed);
                    both(truth(find(MEMORY_ORDERS, word) == Some(order), span))
                }
                ("device_num", _) => both(truth(true, span)),
                (_, Some(is_gpu)) => both(match Side::BOTH.map(|side| side.has(name, word)) {
                    [false, true] => is_gpu.clone(),
                    [true, false] => unary(UnaryOperator::Not, is_gpu.clone(), span),
                    [holds, _] => truth(holds, span),
                }),
                (_, None) => Side::BOTH.map(|side| truth(side.has(name, word), span)),
            };
            add(word, holds);
        }
        for modifier in &group.modifiers {
            selector.score = selector.score.saturating_add(self.score(modifier, set)?);
        }
        Ok(())
    }

    fn is_required(&self, requirement: &str) -> bool {
        self.openmp.requirements.contains(&requirement)
            || requirement == "unified_shared_memory" && self.unit.rules.shares_memory
    }

    fn score(&mut self, modifier: &Modifier, set: &str) -> Checked<u128> {
        let Identifier { name, span } = &modifier.word;
        match group_of(modifier).map(|it| &it.arguments[..]) {
            Some([score]) if &**name == "score" && matches!(set, "implementation" | "user") => {
                let value = self.integer_constant(&score.expression, "a score")?;
                u128::try_from(value)
                    .or_else(|_| self.error("invalid-clause", *span, "a score cannot be negative"))
            }
            _ => self.error(
                "invalid-clause",
                *span,
                format!("`{name}` cannot stand before a property of `{set}`"),
            ),
        }
    }
}

pub(super) fn group_of(modifier: &Modifier) -> Option<&Group> {
    if let ModifierForm::Group(group) = &modifier.form { Some(group) } else { None }
}
