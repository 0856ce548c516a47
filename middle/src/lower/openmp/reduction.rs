//! The private copies of `reduction` clauses (OpenMP 5.2, 5.5.8).

use ferry_frontend::ast::{self, ClauseKind, ExpressionKind, TypeKind};

use super::Lowerer;
use super::sharing::Copies;
use crate::expand::combine::{count_up, identity};
use crate::ir::*;
use crate::lower::types::{float_scalar, innermost_element, is_bool, is_signed, pointee};

impl Lowerer<'_> {
    pub(super) fn privatize_reductions(&mut self, directive: &ast::Construct, copies: &mut Copies) {
        for clause in &directive.clauses {
            if let ClauseKind::Reduction(operator, items) = &clause.kind {
                for item in items {
                    self.at(item.span, |this| this.privatize_reduction(directive, *operator, item, copies));
                }
            }
        }
    }

    fn privatize_reduction(
        &mut self,
        directive: &ast::Construct,
        operator: ReductionOperator,
        item: &ast::Locator,
        copies: &mut Copies,
    ) {
        let root = self.symbol(item.root);
        if !matches!(item.base.kind, ExpressionKind::Variable(_)) {
            return self.refuse("a reduction on a member, or through more than one pointer");
        }
        if copies.replacements.contains_key(&root) {
            return self.refuse("reductions on several sections of one array in one directive");
        }
        let is_pointer = matches!(item.base.ty.kind, TypeKind::Pointer(_));
        let element = self.element(if is_pointer { pointee(&item.base.ty) } else { &item.base.ty });
        let original = self.storage(item);
        let copy = self.private_copy(directive, &root, Sharing::Reduction, copies);
        let private = if is_pointer {
            // The private pointer lies as far before the private section as the original does.
            let size = match original.bytes.as_constant() {
                Some(bytes) => Size::Fixed(bytes.bits as u64),
                None => Size::Dynamic(self.builder.spill(&original.bytes)),
            };
            let pointer = &mut self.builder.locals.variables[copy];
            let source =
                pointer.source.take().map(|source| SourceVariable { name: item.text.clone(), ..source });
            let (pin, align) = (pointer.pin.take(), element.scalar().size());
            let section =
                Variable { source, pin, sharing: Sharing::Reduction, ..Variable::bytes(size, align) };
            let section = self.private_storage(section, copies);
            let back = self.builder.binary(BinaryOp::Subtract, Operand::i64(0), &original.offset);
            let start = self.builder.offset(section, back, 1);
            self.builder.store(copy, start);
            section.into()
        } else {
            self.builder.offset(copy, &original.offset, 1)
        };
        let count =
            self.builder.binary(BinaryOp::UnsignedDivide, original.bytes, Operand::size(element.size()));
        count_up(&mut self.builder, count.clone(), |builder, index| {
            let (address, value) =
                (builder.offset(&private, index, element.size()), identity(builder, operator, element));
            builder.store(&address, value);
            if let Element::Complex(part) = element {
                let imaginary = builder.field(address, part.size());
                builder.store(imaginary, Operand::zero(part));
            }
        });
        copies.reductions.push(Reduction { operator, element, original: original.begin, private, count });
    }

    fn element(&self, ty: &ast::Type) -> Element {
        let ty = innermost_element(ty);
        match ty.kind {
            TypeKind::Float(float) => Element::Real(float_scalar(float)),
            TypeKind::Complex(part) => Element::Complex(float_scalar(part)),
            _ if is_bool(ty) => Element::Bool,
            _ if is_signed(ty) => Element::Signed(self.expect_scalar(ty)),
            _ => Element::Unsigned(self.expect_scalar(ty)),
        }
    }
}
