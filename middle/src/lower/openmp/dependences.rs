//! The `depend` clause and the `depobj` directive (OpenMP 5.2, 15.9).

use std::mem::offset_of;

use ferry_abi::call::DependObject;
use ferry_frontend::ast::DependKind;

use super::DirectiveLowerer;
use crate::ir::*;

impl DirectiveLowerer<'_, '_> {
    pub(super) fn dependences(&mut self) -> Vec<Dependence> {
        let (clauses, mut dependences) = (&self.directive.clauses, Vec::new());
        let is_iterated = clauses.dependences.iter().any(|(_, item)| !item.iterators.is_empty())
            || clauses.depend_objects.iter().any(|(_, iterators)| !iterators.is_empty());
        // One on all memory orders the task with every sibling that an iterator's would, and more.
        if clauses.depends_on_all_memory || is_iterated {
            return vec![Dependence {
                address: Operand::zero(Scalar::Pointer),
                kind: DependenceKind::AllMemory,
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
