//! The directives that say something about declarations, or about the whole unit.

use ferry_diagnostics::{Diagnostic, Span};

use super::keywords::{DEVICE_TYPES, MEMORY_ORDERS};
use crate::Format;
use crate::ast::*;
use crate::sema::scope::Symbol;
use crate::sema::{Checked, Reported, Sema};
use crate::syntax::{Argument, Declared, Directive};
use crate::vocabulary::{ClauseName, DirectiveKind};

/// What the clauses of `declare target` say of all that it names or encloses.
#[derive(Clone, Copy)]
pub(super) struct Availability {
    device_type: DeviceType,
    is_indirect: bool,
}

impl Sema<'_> {
    /// Applies a declarative directive.
    pub(super) fn declarative(&mut self, directive: &Directive) -> Checked<()> {
        let (name, span) = (directive.head.name, directive.head.span);
        match (&directive.declared, &directive.head.identifier) {
            (Some(Declared::Reduction(parts)), Some(name)) => {
                return self.declare_reduction(name, parts, &directive.head.float_rules);
            }
            (Some(Declared::Reduction(_)), None) => {
                return self.error("syntax", span, "`declare reduction` needs `(name: types: combiner)`");
            }
            (Some(Declared::Mapper(specifiers, declarator)), _) => {
                return self.declare_mapper(directive, specifiers, declarator);
            }
            (None, _) => self.check_clause_names(directive)?,
        }
        use DirectiveKind::*;
        match name.kind() {
            Allocate => self.allocate(directive, &[]).map(drop)?,
            Threadprivate => self.threadprivate(directive)?,
            Groupprivate => self.groupprivate(directive)?,
            DeclareTarget | BeginDeclareTarget => self.declare_target(directive)?,
            EndDeclareTarget if self.openmp.open_declare_targets.pop().is_some() => {}
            DeclareVariant | BeginDeclareVariant if !self.is_at_file_scope() => {
                let help = "move it and the function's declaration in front of this function";
                return self.refuse_with_help(span, format!("`{name}` inside a function"), help);
            }
            BeginDeclareVariant => self.begin_declare_variant(directive)?,
            EndDeclareVariant if self.openmp.open_variants.pop().is_some() => {}
            Assumes | BeginAssumes => {
                self.openmp.open_assumptions.extend((name.kind() == BeginAssumes).then_some(((), span)));
                self.check_assumptions(directive)?;
            }
            EndAssumes if self.openmp.open_assumptions.pop().is_some() => {}
            EndDeclareTarget | EndDeclareVariant | EndAssumes => {
                let message = format!(
                    "there is no `{}` for this to end",
                    name.kind().spelling().trim_start_matches("end ")
                );
                return self.error("misplaced-directive", span, message);
            }
            Requires => self.requires(directive)?,
            // `declare simd` only allows vector versions of a function.
            DeclareSimd | Nothing => {}
            DeclareReduction | DeclareMapper => unreachable!("the grammar gives `{name}` what it declares"),
            DeclareVariant | Error => unreachable!("`{name}` has been dealt with"),
            Tile | Unroll | Interchange | Reverse | Fuse | Scope | Metadirective | Dispatch | Assume
            | Target | TargetData | TargetEnterData | TargetExitData | TargetUpdate | Teams | Distribute
            | Parallel | For | Simd | Loop | Sections | Section | Scan | Single | Master | Masked
            | Critical | Atomic | Ordered | OrderedDependence | Task | Taskloop | Taskgroup | Barrier
            | Flush | Taskwait | Taskyield | Depobj | Interop | Cancel | CancellationPoint => {
                unreachable!("`{name}` is not declarative")
            }
        }
        Ok(())
    }

    /// 8.2. Allocators need no `uses_allocators` here, so `dynamic_allocators` always holds. So does
    /// `unified_address`: no device address is also the host's, and a pointer that leads to no mapping keeps its value.
    fn requires(&mut self, directive: &Directive) -> Checked<()> {
        if !self.is_at_file_scope() {
            let message = "`requires` can only stand outside functions";
            return self.error("misplaced-directive", directive.head.span, message);
        }
        self.openmp.requirements.extend(directive.clauses.iter().map(|it| it.name.spelling()));
        self.unit.rules.shares_memory |= [ClauseName::UnifiedSharedMemory, ClauseName::SelfMaps]
            .into_iter()
            .any(|it| directive.clause(it).is_some());
        if let Some(clause) = directive.clause(ClauseName::AtomicDefaultMemOrder) {
            let words = self.keywords_of(clause)?;
            self.openmp.default_memory_order = Some(self.keyword(clause, &words, MEMORY_ORDERS)?);
        }
        Ok(())
    }

    pub(super) fn own_list(&mut self, directive: &Directive) -> Checked<Vec<Listed>> {
        match directive.clause(ClauseName::OwnList) {
            Some(list) => self.variables(list),
            None if directive.head.lost_clause => Err(Reported),
            None => self.error(
                "syntax",
                directive.head.span,
                format!("`{}` needs a list of variables in parentheses", directive.head.name),
            ),
        }
    }

    fn require_static(
        &mut self,
        Listed { variable, span }: Listed,
        directive: &str,
    ) -> Checked<&mut StaticStorage> {
        let Variable { name, storage, span: declared, .. } = &self.unit.variables[variable];
        if let Storage::Automatic = storage {
            let error = Diagnostic::error(
                "invalid-list-item",
                span,
                format!("`{directive}` takes static variables, and `{name}` is automatic"),
            );
            return self.report(error.with_label(*declared, "declared here"));
        }
        Ok(self.static_storage(variable))
    }

    fn threadprivate(&mut self, directive: &Directive) -> Checked<()> {
        for item in self.own_list(directive)? {
            self.require_static(item, "threadprivate")?.is_thread_local = true;
        }
        Ok(())
    }

    /// OpenMP 6.0's name for a static variable with `omp_cgroup_mem_alloc`.
    fn groupprivate(&mut self, directive: &Directive) -> Checked<()> {
        self.device_type(directive)?;
        self.own_list(directive)?.into_iter().try_for_each(|item| self.give_each_team(item, "groupprivate"))
    }

    pub(super) fn give_each_team(&mut self, item: Listed, directive: &str) -> Checked<()> {
        let storage = self.require_static(item, directive)?;
        storage.is_per_team = true;
        if storage.definition.iter().flatten().next().is_some() {
            return self.refuse(item.span, "an initializer for a variable of which each team has its own");
        }
        Ok(())
    }

    fn device_type(&mut self, directive: &Directive) -> Checked<DeviceType> {
        directive.clause(ClauseName::DeviceType).map_or(Ok(DeviceType::Any), |clause| {
            let words = self.keywords_of(clause)?;
            self.keyword(clause, &words, DEVICE_TYPES)
        })
    }

    /// `declare target` and `begin declare target` (7.8).
    fn declare_target(&mut self, directive: &Directive) -> Checked<()> {
        let (settings, lists): (Vec<_>, Vec<_>) = directive
            .clauses
            .iter()
            .partition(|it| matches!(it.name, ClauseName::DeviceType | ClauseName::Indirect));
        let availability = self.availability(directive);
        if lists.is_empty()
            && (directive.head.name.kind() == DirectiveKind::BeginDeclareTarget
                || (settings.is_empty() && !directive.head.lost_clause))
        {
            let usual = Availability { device_type: DeviceType::Any, is_indirect: false };
            self.openmp.open_declare_targets.push((availability.unwrap_or(usual), directive.head.span));
        } else if lists.is_empty() && directive.clause(ClauseName::Indirect).is_some() {
            let message = "`indirect` needs an `enter` clause, or `begin declare target`";
            return self.error("missing-clause", directive.head.span, message);
        }
        let availability = availability?;
        for clause in lists {
            self.keywords_of(clause)?;
            // Such a variable is the device's own only as long as the device has a copy of it.
            if clause.name == ClauseName::Local && self.unit.rules.shares_memory {
                return self.refuse(clause.span, "the `local` clause under unified memory");
            }
            let kind =
                if clause.name == ClauseName::Link { DeclareTarget::Link } else { DeclareTarget::Enter };
            self.each(&clause.arguments, |sema, argument| {
                sema.mark_for_device(argument, kind, availability)
            })?;
        }
        Ok(())
    }

    fn availability(&mut self, directive: &Directive) -> Checked<Availability> {
        let (device_type, indirect) = (self.device_type(directive)?, directive.clause(ClauseName::Indirect));
        let is_indirect = indirect.map_or(Ok(false), |clause| self.flag(clause))?;
        if let Some(clause) = indirect.filter(|_| is_indirect && device_type != DeviceType::Any) {
            return self.error("conflicting-clauses", clause.span, "`indirect` needs `device_type(any)`");
        }
        Ok(Availability { device_type, is_indirect })
    }

    /// The host keeps its version of a `nohost` function, for the regions that fall back to it.
    fn mark_function(&mut self, id: FunctionId, Availability { device_type, is_indirect }: Availability) {
        let function = &mut self.unit.functions[id];
        function.attributes.is_indirect |= is_indirect;
        function.attributes.is_host_only = device_type == DeviceType::Host;
        function.declare_target = (device_type != DeviceType::Host).then_some(DeclareTarget::Enter);
    }

    fn mark_for_device(
        &mut self,
        argument: &Argument,
        kind: DeclareTarget,
        availability: Availability,
    ) -> Checked<()> {
        let (name, span) = (&argument.text, argument.expression.span);
        if let (Some(&Symbol::Function(id)), DeclareTarget::Enter) = (self.lookup(name), kind) {
            self.mark_function(id, availability);
            return Ok(());
        }
        let item = self.listed(argument)?;
        let storage = self.require_static(item, "declare target")?;
        if storage.is_thread_local {
            return self.error(
                "invalid-list-item",
                span,
                format!("`{name}` is threadprivate, so it cannot be `declare target`"),
            );
        }
        if availability.device_type != DeviceType::Host
            && storage.declare_target.replace(kind).is_some_and(|earlier| earlier != kind)
        {
            return self.error(
                "conflicting-clauses",
                span,
                format!("`{name}` cannot be in both `link` and `enter`"),
            );
        }
        Ok(())
    }

    /// The C library's declarations stay as they are when its header is included in `declare target`.
    fn open_availability(&self, span: Span) -> Option<Availability> {
        let (availability, _) = self.openmp.open_declare_targets.last()?;
        (!self.sources.file(span.file).is_system).then_some(*availability)
    }

    pub(in crate::sema) fn note_declared_variable(&mut self, id: VariableId) {
        let in_device_function =
            self.body.function.is_some_and(|function| self.unit.functions[function].declare_target.is_some());
        let is_static_local = self.static_storage(id).linkage == Linkage::Internal && in_device_function;
        if self
            .open_availability(self.unit.variables[id].span)
            .is_some_and(|it| it.device_type != DeviceType::Host)
            || is_static_local
        {
            self.static_storage(id).declare_target.get_or_insert(DeclareTarget::Enter);
        }
    }

    pub(in crate::sema) fn note_declared_function(&mut self, id: FunctionId) {
        if let Some(availability) = self.open_availability(self.unit.functions[id].span) {
            self.mark_function(id, availability);
        }
    }

    /// 7.8: a variable whose address initializes a device variable is one too.
    fn mark_addressed_variables(&mut self) {
        let is_entered = |variable: &Variable| matches!(&variable.storage, Storage::Static(it) if it.declare_target == Some(DeclareTarget::Enter));
        let entered = self.unit.variables.iter_enumerated().filter(|(_, variable)| is_entered(variable));
        let mut waiting: Vec<VariableId> = entered.map(|(id, _)| id).collect();
        while let Some(holder) = waiting.pop() {
            for addressed in self.static_storage(holder).addressed_variables().collect::<Vec<_>>() {
                let storage = self.static_storage(addressed);
                if storage.declare_target.is_none() {
                    storage.declare_target = Some(DeclareTarget::Enter);
                    waiting.push(addressed);
                }
            }
        }
    }

    pub(in crate::sema) fn finish_openmp(&mut self) {
        if self.unit.format >= Format::Two {
            self.mark_addressed_variables();
        }
        self.check_variant_types();
        fn last<T>(open: &[(T, Span)]) -> Option<Span> {
            open.last().map(|(_, span)| *span)
        }
        let unended = [
            ("declare target", last(&self.openmp.open_declare_targets)),
            ("declare variant", last(&self.openmp.open_variants)),
            ("assumes", last(&self.openmp.open_assumptions)),
        ];
        // After another error, the end may merely have been lost.
        if let Some((name, span)) = unended.into_iter().find_map(|(name, span)| Some((name, span?)))
            && !self.diagnostics.iter().any(Diagnostic::is_fatal)
        {
            let error = Diagnostic::error("misplaced-directive", span, format!("this `{name}` never ends"));
            self.diagnostics.push(error.with_help(format!("add `#pragma omp end {name}`")));
        }
    }
}
