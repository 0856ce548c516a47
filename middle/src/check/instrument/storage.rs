//! Tells the checker where each variable and block lies.

use ferry_abi::check::{Declared, Probe, RED_ZONE, Site};

use super::{Instrumenter, SiteSource, SiteTable, emit_probe, number};
use crate::ir::*;

impl Instrumenter<'_> {
    /// No access to a private scalar that always has a value can be a mistake. It gets no probes, and stays in a
    /// register.
    pub(super) fn is_watched(&self, id: VariableId) -> bool {
        let (variable, usage) = (&self.builder.locals.variables[id], &self.usage);
        let is_risky = usage.contended.contains(&id) || usage.read_early.contains(&id);
        variable.is_alias
            || variable.scalar.is_none()
            || usage.exposed.contains(&id)
            || variable.source.is_some() && is_risky
    }

    /// The variables that belong to this function or outlined construct: each run of it has its own copies.
    pub(super) fn take_ownership(&mut self, body: &Graph<Construct>) -> Vec<VariableId> {
        let mut mentioned = Vec::new();
        mentions(body, &mut mentioned);
        mentioned.retain(|variable| self.state.owned.insert(*variable));
        mentioned
    }

    /// `given` have their values, and their sizes, from the construct that begins here.
    pub(super) fn declare_all(&mut self, own: &[VariableId], given: &[VariableId]) {
        for id in own.iter().copied() {
            let variable = &self.builder.locals.variables[id];
            if self.state.captures.contains_key(&id) || variable.sharing == Sharing::Mapped {
                self.declare(id, Declared::WRITTEN | Declared::CAPTURED);
            } else if given.contains(&id) {
                self.declare(id, Declared::WRITTEN);
            } else if variable.size.fixed().is_some() {
                let has_room = variable.scalar.is_none() && variable.pin.is_none();
                self.declare(id, if has_room { Declared::PADDED } else { Declared::empty() });
            }
        }
    }

    /// Gives a variable of dynamic size its storage, and its red zone.
    pub(super) fn allocate(&mut self, id: VariableId) {
        let Size::Dynamic(size) = self.builder.locals.variables[id].size else { return };
        let bytes = self.builder.read(size);
        let padded = self.builder.binary(BinaryOp::Add, &bytes, Operand::size(RED_ZONE));
        self.builder.store(size, padded);
        self.builder.effect(Operation::Allocate(id));
        self.builder.store(size, bytes);
        self.declare(id, Declared::PADDED);
    }

    fn declare(&mut self, id: VariableId, mut flags: Declared) {
        if !self.is_watched(id) || self.builder.locals.variables[id].is_alias {
            return;
        }
        let site = self.declaration_site(id);
        let variable = &mut self.builder.locals.variables[id];
        let size = variable.size;
        let is_whole =
            variable.is_initialised && variable.sharing == Sharing::Declared && variable.scalar.is_none();
        if is_whole || variable.source.is_none() || variable.sharing == Sharing::Reduction {
            flags |= Declared::WRITTEN;
        }
        if variable.source.is_none() || matches!(variable.sharing, Sharing::Reduction | Sharing::Linear) {
            flags |= Declared::COMBINED;
        }
        if let (Size::Fixed(bytes), true) = (size, flags.contains(Declared::PADDED)) {
            variable.size = Size::Fixed(bytes.saturating_add(RED_ZONE));
        }
        if let (Size::Fixed(bytes), Sharing::Declared) = (size, variable.sharing)
            && !flags.contains(Declared::WRITTEN)
        {
            self.state.without_value.insert(id, (bytes, flags));
        }
        let bytes = self.builder.size_value(size);
        emit_probe(&mut self.builder, Probe::Declare, site, [id.into(), bytes, number(flags.bits())]);
    }

    /// Tells the checker that a variable declared in a loop's body has no value again, at the start of a new
    /// iteration.
    pub(super) fn renew(&mut self, id: VariableId) {
        if let Some((bytes, flags)) = self.state.without_value.get(&id).filter(|_| self.state.is_in_loop) {
            let operands = [id.into(), Operand::size(*bytes), number((*flags | Declared::RENEWED).bits())];
            let site = self.declaration_site(id);
            emit_probe(&mut self.builder, Probe::Declare, site, operands);
        }
    }

    pub(super) fn declaration_site(&mut self, id: VariableId) -> Site {
        let variable = &self.builder.locals.variables[id];
        match (self.state.captures.get(&id), &variable.source) {
            (Some(site), _) => *site,
            (None, Some(source)) => self.sites.site(SiteSource::of(source, variable.sharing)),
            (None, None) => self.sites.at(self.builder.span),
        }
    }

    pub(super) fn declare_block(&mut self, block: &Operand, bytes: Operand, flags: Declared) {
        self.unless_zero(block, |this| this.probe(Probe::Declare, block, bytes, number(flags.bits())));
    }
}

impl SiteSource {
    fn of(source: &SourceVariable, sharing: Sharing) -> Self {
        Self { span: source.span, variable: Some((source.name.clone(), sharing)) }
    }
}

/// What a graph mentions outside its outlined constructs, in order.
fn mentions(graph: &Graph<Construct>, found: &mut Vec<VariableId>) {
    for block in &graph.blocks {
        for instruction in &block.instructions {
            match instruction {
                Instruction::Plain(plain) => {
                    found.extend(plain.operation.operands().into_iter().filter_map(Operand::as_variable));
                }
                Instruction::Construct(construct) => {
                    found.extend(construct.kind.operands().into_iter().filter_map(Operand::as_variable));
                    let inline = construct.body.iter().filter(|_| !construct.kind.is_outlined());
                    inline.for_each(|body| mentions(body, found));
                }
            }
        }
        found.extend(block.terminator.operand().and_then(Operand::as_variable));
    }
}

/// Adds a constructor that declares the unit's variables.
pub(super) fn declare_globals(module: &mut Module<Construct>, sites: &mut SiteTable) {
    let defined =
        module.globals.iter().filter(|(_, it)| it.contents.is_some() && it.instances == Instances::One);
    let mut defined = defined.filter_map(|(name, it)| Some((name, it.size, it.source.as_ref()?))).peekable();
    let Some(span) = defined.peek().map(|(.., source)| source.span) else { return };
    let mut builder = Builder::new(Locals::default(), span);
    for (name, bytes, source) in defined {
        let operands =
            [Operand::Global(name.clone()), Operand::size(bytes), number(Declared::WRITTEN.bits())];
        emit_probe(
            &mut builder,
            Probe::Declare,
            sites.site(SiteSource::of(source, Sharing::Declared)),
            operands,
        );
    }
    let name = Name::from("ferry.declare_globals");
    let mut constructor = Function::internal(name.clone(), span, Vec::new(), builder);
    constructor.attributes.constructor = Some(DEFAULT_PRIORITY);
    module.functions.insert(name, constructor);
}
