//! Data-sharing attributes (5.1.1): which constituent of a directive makes a variable private, and what becomes of
//! the variables that no clause names.

use ferry_frontend::ast::{self, Body, DefaultSharing, Leaf, Storage, VariableId};
use indexmap::IndexMap;

use super::{Attribute, Cause, DeviceUse, Kind, Privacy, Resolved, Resolver, is_const};

type Attributes = IndexMap<VariableId, Resolved>;

impl Resolver<'_> {
    pub(super) fn attributes(
        &self,
        kind: &Kind,
        reduces: bool,
        is_innermost: bool,
        mentioned: &[VariableId],
    ) -> Attributes {
        let mut attributes = match kind {
            Kind::Loop(_) | Kind::Single | Kind::Scope | Kind::Task => self.private_variables(),
            // `masked` takes no clause on variables, so those of `parallel masked` stay with `parallel`.
            Kind::Teams | Kind::Parallel
                if is_innermost || self.syntax.leaves.last() == Some(&Leaf::Masked) =>
            {
                self.private_variables()
            }
            Kind::Target if is_innermost => self.private_variables(),
            Kind::TargetData => self.device_pointers(),
            _ => Attributes::new(),
        };
        // Only the tasks that ask for them see the copies of `task_reduction`.
        if reduces && *kind != Kind::Taskgroup {
            for (_, item) in &self.clauses.reductions {
                attributes.entry(item.root).or_insert(Attribute::Reduction.because(Cause::Clause));
            }
        }
        let rule: fn(&Self, VariableId) -> Resolved = match kind {
            Kind::Target => Self::on_target,
            Kind::Teams | Kind::Parallel => Self::in_fork,
            Kind::Task | Kind::Taskloop => Self::in_task,
            _ => return attributes,
        };
        for &variable in mentioned {
            // `target` has a say about `firstprivate` too: a mapped variable stays mapped.
            let is_settled = |it: &Resolved| *kind != Kind::Target || it.attribute != Attribute::FIRSTPRIVATE;
            if !attributes.get(&variable).is_some_and(is_settled) {
                attributes.insert(variable, rule(self, variable));
            }
        }
        attributes
    }

    /// What the innermost constituent makes private. The others leave those variables to it (17.2).
    fn private_variables(&self) -> Attributes {
        let listed =
            self.clauses.private.iter().map(|(variable, privacy)| (*variable, *privacy, Cause::Clause));
        let counters =
            self.loop_variables().map(|(variable, privacy)| (variable, privacy, Cause::LoopVariable));
        let mut attributes = Attributes::new();
        for (variable, privacy, cause) in listed.chain(counters) {
            attributes.entry(variable).or_insert(Attribute::Private(privacy).because(cause));
        }
        for (variable, _) in &self.clauses.conditional_last_values {
            attributes.entry(*variable).or_insert(Attribute::ConditionalLastprivate.because(Cause::Clause));
        }
        attributes
    }

    /// The variables from outside that count the directive's loops. After `simd` or `loop` they keep their last values.
    pub(super) fn loop_variables(&self) -> impl Iterator<Item = (VariableId, Privacy)> {
        let nest = if let Body::Loops(nest) = &self.syntax.body { Some(nest) } else { None };
        let keeps_value = matches!(self.syntax.leaves.last(), Some(Leaf::Simd | Leaf::Loop));
        let privacy = if keeps_value { Privacy::LAST } else { Privacy::PRIVATE };
        nest.into_iter().flat_map(ast::LoopNest::outer_variables).map(move |variable| (variable, privacy))
    }

    fn device_pointers(&self) -> Attributes {
        let attribute = |used| match used {
            DeviceUse::Pointer => Attribute::DevicePointer,
            DeviceUse::Address => Attribute::DeviceAddress,
        };
        let listed = self.clauses.use_device.iter();
        listed.map(|(variable, used)| (*variable, attribute(*used).because(Cause::Clause))).collect()
    }

    /// Why the directive settles a variable's attribute itself, if it does.
    fn explicit_cause(&self, variable: VariableId) -> Option<Cause> {
        let clauses = self.clauses;
        let is_listed = clauses.private.contains_key(&variable)
            || clauses.shared.contains(&variable)
            || clauses.conditional_last_values.iter().any(|(listed, _)| *listed == variable)
            || clauses.reductions.iter().any(|(_, item)| item.root == variable);
        let counts_loop = self.loop_variables().any(|(counter, _)| counter == variable);
        is_listed.then_some(Cause::Clause).or(counts_loop.then_some(Cause::LoopVariable))
    }

    fn in_fork(&self, variable: VariableId) -> Resolved {
        match self.explicit_cause(variable) {
            Some(cause) => Attribute::Shared.because(cause),
            None => self.by_default_clause(variable).unwrap_or(Attribute::Shared.because(Cause::Default)),
        }
    }

    fn in_task(&self, variable: VariableId) -> Resolved {
        match self.explicit_cause(variable) {
            // The tasks of a `taskloop` may run after the original has changed.
            Some(cause) if self.clauses.private.get(&variable) == Some(&Privacy::FIRST) => {
                Attribute::FIRSTPRIVATE.because(cause)
            }
            Some(cause) => Attribute::Shared.because(cause),
            None => self.by_default_clause(variable).unwrap_or_else(|| {
                let is_shared = self.is_shared_by_team(variable);
                if is_shared { Attribute::Shared } else { Attribute::FIRSTPRIVATE }
                    .because(Cause::Surroundings)
            }),
        }
    }

    fn by_default_clause(&self, variable: VariableId) -> Option<Resolved> {
        let declared = &self.unit.variables[variable];
        let is_constant = matches!(declared.storage, Storage::Static(_)) && is_const(&declared.ty);
        let attribute = match self.clauses.default? {
            DefaultSharing::Shared => Attribute::Shared,
            DefaultSharing::Private => Attribute::Private(Privacy::PRIVATE),
            DefaultSharing::Firstprivate => Attribute::FIRSTPRIVATE,
            DefaultSharing::None if is_constant => Attribute::Shared,
            DefaultSharing::None => Attribute::Missing,
        };
        Some(attribute.because(Cause::DefaultClause))
    }

    /// Whether all threads of the team mean one variable by this name.
    fn is_shared_by_team(&self, variable: VariableId) -> bool {
        for outer in self.enclosing.iter().rev() {
            let starts_team = matches!(outer.kind, Kind::Target | Kind::Teams | Kind::Parallel);
            match outer.attributes.get(&variable) {
                Some(resolved) if resolved.attribute.is_private() => return false,
                Some(_) if starts_team => return true,
                // It is declared inside the region.
                None if starts_team => break,
                _ => {}
            }
        }
        matches!(self.unit.variables[variable].storage, Storage::Static(_))
    }

    /// Whether a construct around this one has made a private copy of a variable.
    pub(super) fn is_privatized_outside(&self, variable: VariableId) -> bool {
        let mut attributes = self.enclosing.iter().filter_map(|outer| outer.attributes.get(&variable));
        attributes.any(|resolved| resolved.attribute.is_private())
    }
}
