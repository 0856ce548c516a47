//! Checks the modifiers and the arguments of single clauses.

use ferry_diagnostics::Diagnostic;

use super::keywords::*;
use super::leaf_of;
use super::loops::step_type;
use crate::ast::*;
use crate::sema::conversion::convert;
use crate::sema::{Checked, Sema};
use crate::suggest::with_suggestion;
use crate::syntax::{self, Directive, Identifier, Modifier, ModifierForm};
use crate::vocabulary::{ClauseName, DirectiveKind, Shape, refused_modifier};

/// The name in the modifier `mapper(name)`.
fn mapper_name(modifier: &Modifier) -> Option<&Identifier> {
    let ModifierForm::Group(group) = &modifier.form else { return None };
    match &group.modifiers[..] {
        [Modifier { word, form: ModifierForm::Word }] if &*modifier.word.name == "mapper" => Some(word),
        _ => None,
    }
}

impl Sema<'_> {
    /// The words that are left once the clause's optional modifiers are taken out: `to` in `map(always, to: a)`.
    pub(super) fn keywords_of(&mut self, clause: &syntax::Clause) -> Checked<Vec<Identifier>> {
        use ClauseName::*;
        let (name, optional) = (clause.name, modifiers_of(clause.name));
        for Modifier { word, .. } in &clause.modifiers {
            if let Some(help) = refused_modifier(name, &word.name) {
                return self.refuse_with_help(
                    word.span,
                    format!("the `{}` modifier of `{name}`", word.name),
                    help,
                );
            }
        }
        let groups = clause.modifiers.iter().filter(|it| !matches!(it.form, ModifierForm::Word));
        let known: &[&str] = match name {
            Map | To | From => &["mapper", "iterator"],
            Affinity | Depend => &["iterator"],
            Init => &["prefer_type"],
            Allocate => &["allocate", "allocator", "align"],
            UsesAllocators => return Ok(Vec::new()),
            _ => &[],
        };
        let mut unused = known.to_vec();
        let is_new = |it: &Modifier| {
            let is_well_formed = &*it.word.name != "mapper" || mapper_name(it).is_some();
            unused.extract_if(.., |name| **name == *it.word.name).count() == 1 && is_well_formed
        };
        if let Some((other, _)) = groups.clone().zip(groups.map(is_new)).find(|(_, is_new)| !is_new) {
            return self
                .refuse(other.word.span, format!("`{}(...)` in the `{name}` clause", other.word.name));
        }
        if let Some(tail) = clause.tail.as_ref().filter(|_| !matches!(name, Linear | Aligned | NumTeams)) {
            return self.error(
                "syntax",
                tail.span,
                format!("the `{name}` clause takes nothing after a colon"),
            );
        }
        Ok(clause.words().filter(|word| !optional.contains(&&*word.name)).cloned().collect())
    }

    /// 10.3: the schedule is reproducible unless the modifier says otherwise.
    pub(super) fn order(&mut self, clause: &syntax::Clause, words: &[Identifier]) -> Checked<ClauseKind> {
        self.keyword(clause, words, &[("concurrent", ())])?;
        Ok(if clause.has_word("unconstrained") {
            ClauseKind::Unconstrained
        } else {
            ClauseKind::Reproducible
        })
    }

    /// The list of `aligned` or `nontemporal`.
    pub(super) fn promised_variables(&mut self, clause: &syntax::Clause) -> Checked<()> {
        clause.tail.as_ref().map(|align| self.integer_constant(align, "an alignment")).transpose()?;
        self.variables(clause).map(drop)
    }

    pub(super) fn only_condition(&mut self, clause: &syntax::Clause) -> Checked<Expression> {
        self.only_argument(clause).and_then(|it| self.condition(it))
    }

    /// The constant condition of a clause that may lack one, and then holds.
    pub(super) fn flag(&mut self, clause: &syntax::Clause) -> Checked<bool> {
        if clause.arguments.is_empty() {
            return Ok(true);
        }
        let condition = self.only_argument(clause)?;
        Ok(self.integer_constant(condition, &format!("the argument of `{}`", clause.name))? != 0)
    }

    pub(super) fn no_words(&mut self, clause: &syntax::Clause, words: &[Identifier]) -> Checked<()> {
        let Some(word) = words.first() else { return Ok(()) };
        let name = clause.name;
        let error = Diagnostic::error(
            "invalid-clause",
            word.span,
            format!("`{}` is not a modifier of `{name}`", word.name),
        );
        self.report(with_suggestion(error, &word.name, modifiers_of(name).iter().copied()))
    }

    /// `words` must be one word of the table.
    pub(super) fn keyword<T: Copy>(
        &mut self,
        clause: &syntax::Clause,
        words: &[Identifier],
        table: &[(&str, T)],
    ) -> Checked<T> {
        let (name, choices) = (clause.name, table.iter().map(|(word, _)| *word));
        let wanted = format!("`{name}` needs {}", alternatives(choices.clone()));
        let Some((word, others)) = words.split_last() else {
            let colon = if clause.arguments.is_empty() || name.rule().shape == Shape::Schedule {
                ""
            } else {
                ", and a colon before its list"
            };
            return self.error("invalid-clause", clause.span, format!("{wanted}{colon}"));
        };
        self.no_words(clause, others)?;
        find(table, &word.name).map(Ok).unwrap_or_else(|| {
            let error =
                Diagnostic::error("invalid-clause", word.span, format!("{wanted}, not `{}`", word.name));
            self.report(with_suggestion(error, &word.name, choices))
        })
    }

    pub(super) fn only_argument<'c>(
        &mut self,
        clause: &'c syntax::Clause,
    ) -> Checked<&'c syntax::Expression> {
        match &clause.arguments[..] {
            [only] => Ok(&only.expression),
            _ => self.error("invalid-clause", clause.span, format!("`{}` takes one expression", clause.name)),
        }
    }

    pub(super) fn count(&mut self, clause: &syntax::Clause, least: i128) -> Checked<Expression> {
        let argument = self.only_argument(clause)?;
        self.at_least(argument, least, &format!("the argument of `{}`", clause.name))
    }

    /// An integer, as a `long`.
    pub(super) fn at_least(
        &mut self,
        argument: &syntax::Expression,
        least: i128,
        subject: &str,
    ) -> Checked<Expression> {
        let value = self.integer_value(argument, subject)?;
        match value.as_integer() {
            Some(given) if given < least => self.error(
                "invalid-clause",
                value.span,
                format!("{subject} must be at least {least}, not {given}"),
            ),
            _ => Ok(convert(value, &Type::LONG)),
        }
    }

    pub(super) fn constant_count(&mut self, clause: &syntax::Clause, least: i128) -> Checked<i128> {
        let value = self.count(clause, least)?;
        self.evaluate_integer(&value, true).filter(|count| *count >= least).map(Ok).unwrap_or_else(|| {
            let message = format!("the argument of `{}` must be a constant of at least {least}", clause.name);
            self.error("not-constant", value.span, message)
        })
    }

    pub(super) fn team_count(&mut self, clause: &syntax::Clause) -> Checked<Expression> {
        match &clause.tail {
            // The upper bound is always one of the choices.
            Some(most) => {
                let least = self.count(clause, 1)?.as_integer().unwrap_or(1);
                self.at_least(most, least, "the upper bound of `num_teams`")
            }
            None => self.count(clause, 1),
        }
    }

    pub(super) fn thread_count(
        &mut self,
        clause: &syntax::Clause,
        words: &[Identifier],
        directive: &Directive,
    ) -> Checked<Vec<ClauseKind>> {
        if clause.arguments.len() > 1 {
            let help = "give each nested `parallel` its own `num_threads`";
            return self.refuse_with_help(clause.span, "a list in `num_threads`", help);
        }
        let count = ClauseKind::NumThreads(self.no_words(clause, words).and(self.count(clause, 1))?);
        let usual = "the team has fewer threads than `num_threads(strict: ...)` asks for";
        let report = clause.has_word("strict").then(|| self.error_call(directive, Some(usual)));
        Ok([count].into_iter().chain(report.transpose()?.map(ClauseKind::OnTooFewThreads)).collect())
    }

    pub(super) fn chunk(&mut self, clause: &syntax::Clause) -> Checked<Option<Expression>> {
        (!clause.arguments.is_empty()).then(|| self.count(clause, 1)).transpose()
    }

    pub(super) fn schedule(&mut self, clause: &syntax::Clause, words: &[Identifier]) -> Checked<ClauseKind> {
        match (self.keyword(clause, words, SCHEDULES)?, self.chunk(clause)?) {
            (ScheduleKind::Auto | ScheduleKind::Runtime, Some(chunk)) => {
                self.error("invalid-clause", chunk.span, "this schedule takes no chunk size")
            }
            (kind, chunk) => Ok(ClauseKind::Schedule(kind, chunk)),
        }
    }

    pub(super) fn named_leaf(
        &mut self,
        clause: &syntax::Clause,
        directive: &Directive,
    ) -> Checked<Option<Leaf>> {
        let Some(first) = clause.words().next() else { return Ok(None) };
        let named = clause.words().map(|word| &*word.name).collect::<Vec<_>>().join(" ");
        let possible =
            directive.head.name.leaves().iter().filter(|it| clause.name.rule().allowed_on.contains(it));
        match possible.clone().find(|leaf| leaf.spelling() == named) {
            Some(leaf) => Ok(leaf_of(*leaf, directive)),
            None => {
                let possible = alternatives(possible.map(|leaf| leaf.spelling()));
                self.error(
                    "invalid-clause",
                    first.span,
                    format!("`if` here can apply to {possible}, not to `{named}`"),
                )
            }
        }
    }

    pub(super) fn reduction(
        &mut self,
        clause: &syntax::Clause,
        words: &[Identifier],
    ) -> Checked<Vec<ClauseKind>> {
        let [name] = words else { return self.keyword(clause, words, REDUCTIONS).map(|_| Vec::new()) };
        let (mut kinds, mut predefined) = (Vec::new(), Vec::new());
        for item in self.each(&clause.arguments, Self::reduction_item)? {
            match self.declared_reduction(name, item.element_type(), item.span)? {
                Some(declared) => kinds.push(ClauseKind::UserReduction(declared, item)),
                None => predefined.push(item),
            }
        }
        if !predefined.is_empty() {
            let operator = self.keyword(clause, words, REDUCTIONS)?;
            self.each(&predefined, |sema, item| sema.require_reducible(item, operator))?;
            kinds.push(ClauseKind::Reduction(operator, predefined));
        }
        kinds.extend(clause.has_word("inscan").then_some(ClauseKind::Inscan));
        kinds.extend(clause.has_word("task").then_some(ClauseKind::TaskModifier));
        Ok(kinds)
    }

    pub(super) fn lastprivate(
        &mut self,
        clause: &syntax::Clause,
        words: &[Identifier],
    ) -> Checked<ClauseKind> {
        let variables = self.no_words(clause, words).and(self.privatized(clause))?;
        if !clause.has_word("conditional") {
            return Ok(ClauseKind::Lastprivate(variables));
        }
        self.require_types(&variables, "lastprivate(conditional:)", "a scalar", Type::is_scalar)?;
        Ok(ClauseKind::ConditionalLastprivate(variables))
    }

    /// `source`, or `sink` with an iteration (15.9.6).
    pub(super) fn iteration_dependence(
        &mut self,
        clause: &syntax::Clause,
        words: &[Identifier],
    ) -> Checked<ClauseKind> {
        let kind = match (words, &clause.arguments[..]) {
            ([], [only]) if &*only.text == "source" => "source",
            _ => self.keyword(clause, words, &[("source", "source"), ("sink", "sink")])?,
        };
        let iteration =
            clause.arguments.iter().filter(|it| kind == "sink" && !it.text.starts_with("omp_cur_iteration"));
        self.each(iteration, |sema, index| sema.condition(&index.expression))?;
        Ok(ClauseKind::Hint(kind))
    }

    pub(super) fn linear<'c>(&mut self, clause: &'c syntax::Clause) -> Checked<ClauseKind> {
        // `val` is all that C has, and so changes nothing.
        let is_modifier = |sema: &Self, word: &syntax::Expression, name: &str| matches!(&word.kind, syntax::ExpressionKind::Name(it) if *it.name == *name && sema.lookup(name).is_none());
        let inside = |sema: &Self, call: &'c syntax::Expression, name| match &call.kind {
            syntax::ExpressionKind::Call(callee, arguments) if is_modifier(sema, callee, name) => {
                Some(&arguments[..])
            }
            _ => None,
        };
        if clause.arguments.iter().any(|it| inside(self, &it.expression, "val").is_some()) {
            let refusal = Diagnostic::unsupported(clause.span, "`val(...)` around the list of `linear`");
            return self.report(refusal.with_help("leave `val` out: it is the default"));
        }
        let step = clause.tail.as_ref().filter(|tail| !is_modifier(self, tail, "val"));
        let step = step.map(|tail| if let Some([step]) = inside(self, tail, "step") { step } else { tail });
        let variables = self.privatized(clause)?;
        self.require_types(&variables, clause.name, "an integer or a pointer", |ty| {
            ty.is_integer() || ty.is_pointer()
        })?;
        let step = step.map(|step| self.integer_value(step, "the step of `linear`"));
        let ty = step_type(variables.iter().map(|item| &self.unit.variables[item.variable].ty));
        let step = step.transpose()?.map(|step| convert(step, &ty));
        Ok(ClauseKind::Linear(variables, step))
    }

    pub(super) fn map(
        &mut self,
        clause: &syntax::Clause,
        words: &[Identifier],
        directive: &Directive,
    ) -> Checked<ClauseKind> {
        use MapKind::*;
        // 5.8.3: the first is the default.
        let allowed: &[MapKind] = match (directive.head.name.kind(), clause.name) {
            (_, ClauseName::To) => &[To],
            (_, ClauseName::From) => &[From],
            (DirectiveKind::TargetEnterData, _) => &[To, Alloc, ToFrom],
            (DirectiveKind::TargetExitData, _) => &[From, Release, Delete, ToFrom],
            _ => &[ToFrom, To, From, Alloc],
        };
        let kind = match words {
            [] => allowed[0],
            _ if clause.name != ClauseName::Map => self.no_words(clause, words).map(|()| allowed[0])?,
            _ => self.keyword(clause, words, MAP_KINDS)?,
        };
        if !allowed.contains(&kind) {
            let names = MAP_KINDS.iter().filter(|(_, kind)| allowed.contains(kind)).map(|(name, _)| *name);
            let message =
                format!("`{}` can map {}, not `{}`", directive.head.name, alternatives(names), words[0].name);
            return self.error("invalid-clause", words[0].span, message);
        }
        let mapper = clause.modifiers.iter().find_map(mapper_name);
        if clause.has_word("self") && !self.unit.rules.shares_memory {
            let feature = "`map(self: ...)` without `requires unified_shared_memory`";
            return self.refuse_with_help(
                clause.span,
                feature,
                "add that directive, or map a copy with `tofrom`",
            );
        }
        let items = self.iterated_items(clause, &clause.arguments, |sema, argument| {
            let only_looks_up = clause.name == ClauseName::Map && (words.is_empty() || kind == Alloc);
            let assumed = if only_looks_up { sema.assumed_size_item(argument)? } else { None };
            let item = assumed.map_or_else(|| sema.mapped_item(argument, clause.name), Ok)?;
            sema.with_mapper(item, mapper)
        })?;
        Ok(ClauseKind::Map {
            kind: if kind == ToFrom { allowed[0] } else { kind },
            always: clause.has_word("always"),
            present: clause.has_word("present"),
            items,
        })
    }

    pub(super) fn defaultmap(
        &mut self,
        clause: &syntax::Clause,
        words: &[Identifier],
    ) -> Checked<ClauseKind> {
        let (behaviour, category) = words.split_at(words.len().min(1));
        let behaviour = self.keyword(clause, behaviour, IMPLICIT_MAPS)?;
        let category = if category.is_empty() { None } else { self.keyword(clause, category, CATEGORIES)? };
        Ok(ClauseKind::Defaultmap(behaviour, category))
    }
}
