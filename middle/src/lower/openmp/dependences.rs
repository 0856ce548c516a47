//! The `depend` clause and the `depobj` directive (OpenMP 5.2, 15.9).

use std::mem::offset_of;

use ferry_abi::call::DependObject;
use ferry_frontend::ast::DependKind;

use super::DirectiveLowerer;
use super::lists::List;
use crate::ir::*;

impl DirectiveLowerer<'_, '_> {
    pub(super) fn dependences(&mut self) -> Vec<Dependence> {
        let (clauses, mut dependences) = (&self.directive.clauses, Vec::new());
        let is_iterated = clauses.dependences.iter().any(|(_, item)| !item.iterators.is_empty())
            || clauses.depend_objects.iter().any(|(_, iterators)| !iterators.is_empty());
        if clauses.depends_on_all_memory {
            return vec![Dependence {
                address: Operand::zero(Scalar::Pointer),
                kind: DependenceKind::AllMemory,
            }];
        } else if is_iterated {
            let list = List::new(&mut self.c.builder);
            self.only_on_host(|this| this.list_dependences(list));
            self.dependence_list = Some(list);
            return vec![Dependence {
                address: self.c.builder.read(list.entries),
                kind: DependenceKind::List,
            }];
        }
        for (kind, item) in &clauses.dependences {
            let kind = if *kind == DependKind::In { DependenceKind::Reads } else { DependenceKind::Writes };
            dependences.push(Dependence { address: self.item_bytes(item).begin, kind });
        }
        for (object, _) in &clauses.depend_objects {
            dependences.push(Dependence { address: self.c.address(object), kind: DependenceKind::Object });
        }
        dependences
    }

    /// The device runs each task at once, so it needs no dependences.
    fn only_on_host(&mut self, lower: impl FnOnce(&mut Self)) {
        let body = self.graph(lower);
        let on_device = self.c.builder.call_for(Scalar::I32, ON_DEVICE, Vec::new());
        let is_host = self.c.builder.is_zero(on_device);
        self.c.builder.when(is_host, |builder| builder.append(body));
    }

    /// Fills in a [`DependenceKind::List`].
    fn list_dependences(&mut self, list: List) {
        let clauses = &self.directive.clauses;
        let push = |this: &mut Self, word: Operand| {
            let slot = list.grow(&mut this.c.builder, 8);
            this.c.builder.store(slot, word);
        };
        // Each count goes into the head once its entries are there.
        let set_count = |this: &mut Self, index: u64, start: &Operand| {
            let builder = &mut this.c.builder;
            let (head, end) = (builder.read(list.entries), builder.read(list.count));
            let (slot, count) =
                (builder.field(head, 8 * index), builder.binary(BinaryOp::Subtract, end, start));
            builder.store(slot, count);
        };
        (0..list_head::WORDS).for_each(|_| push(self, Operand::i64(0)));
        let first = self.c.builder.read(list.count);
        for (index, reads) in [(list_head::WRITES, false), (list_head::READS, true)] {
            let start = self.c.builder.read(list.count);
            for (_, item) in clauses.dependences.iter().filter(|(kind, _)| (*kind == DependKind::In) == reads)
            {
                self.for_each_value(&item.iterators, &mut |this| {
                    let address = this.item_bytes(item).begin;
                    push(this, address);
                });
            }
            set_count(self, index, &start);
        }
        for (object, iterators) in &clauses.depend_objects {
            self.for_each_value(iterators, &mut |this| {
                let address = this.c.address(object);
                push(this, address);
            });
        }
        set_count(self, list_head::TOTAL, &first);
    }

    pub(super) fn free_dependence_list(&mut self) {
        if let Some(list) = self.dependence_list {
            self.only_on_host(|this| list.free(&mut this.c.builder));
        }
    }

    pub(super) fn depobj(&mut self) {
        let clauses = &self.directive.clauses;
        let object = self.c.address(clauses.set_object.expect("the front end demands it"));
        let mut kind = clauses.updated_dependence;
        if let Some((first_kind, item)) = clauses.dependences.first() {
            let address = self.item_bytes(item).begin;
            let field = self.c.builder.field(&object, offset_of!(DependObject, address) as u64);
            self.c.builder.store(field, address);
            kind = Some(*first_kind);
        }
        let number = match kind {
            Some(DependKind::In) => DependObject::IN,
            Some(DependKind::Out | DependKind::InOut) => DependObject::INOUT,
            None => DependObject::DESTROYED,
        };
        let field = self.c.builder.field(&object, offset_of!(DependObject, kind) as u64);
        self.c.builder.store(field, Operand::i64(number as i64));
    }
}
