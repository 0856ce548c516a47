//! Variables, and the blocks in which a debugger finds them.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::ffi::c_uint;
use std::ptr::null_mut;

use ferry_diagnostics::Span;
use ferry_middle::ir::debug::{DebugInfo, DeclarationId, Visible};
use ferry_middle::ir::{Linkage, Locals, Name};
use inkwell::llvm_sys::core::LLVMGlobalAddDebugInfo;
use inkwell::llvm_sys::debuginfo::*;
use inkwell::llvm_sys::prelude::LLVMMetadataRef;
use inkwell::values::AsValueRef;

use super::{FunctionDebug, UnitDebug, text};
use crate::raw;
use crate::translate::{Body, Unit};

/// DWARF 5, table 7.9.
const DEREFERENCE: u64 = 0x06;

/// The parts of a function's text to which variables are confined. Each comes after those around it.
#[derive(Default)]
pub(super) struct Blocks(Vec<Block>);

struct Block {
    span: Span,
    parent: Option<usize>,
    scope: LLVMMetadataRef,
}

impl Blocks {
    pub fn new(debug: &UnitDebug<'_>, subprogram: LLVMMetadataRef, locals: &Locals) -> Self {
        let mut spans: Vec<_> = locals.variables.iter().filter_map(|it| it.debug?.scope).collect();
        let order = |span: &Span| (span.file, span.start, Reverse(span.end));
        spans.sort_by_key(order);
        spans.dedup_by_key(|span| order(span));
        let mut blocks = Self::default();
        for span in spans {
            let parent = blocks.around(span);
            let outer = parent.map_or(subprogram, |index| blocks.0[index].scope);
            let (file, at) = (debug.file(&debug.sources.path(span)), debug.sources.position(span));
            // SAFETY: the scope and the file are of this builder.
            let scope =
                unsafe { LLVMDIBuilderCreateLexicalBlock(debug.builder, outer, file, at.line, at.column) };
            blocks.0.push(Block { span, parent, scope });
        }
        blocks
    }

    /// The innermost block that holds `span`.
    fn around(&self, span: Span) -> Option<usize> {
        let started = self.0.partition_point(|it| (it.span.file, it.span.start) <= (span.file, span.start));
        std::iter::successors(started.checked_sub(1), |&index| self.0[index].parent)
            .find(|&index| self.0[index].span.contains(span))
    }

    pub fn scope_of(&self, span: Span) -> Option<LLVMMetadataRef> {
        self.around(span).map(|index| self.0[index].scope)
    }
}

impl UnitDebug<'_> {
    /// Puts those of `globals` that the module defines in `scope`.
    pub(super) fn describe_globals(
        &self,
        unit: &Unit<'_, '_>,
        info: &DebugInfo,
        globals: &[(Name, DeclarationId)],
        scope: LLVMMetadataRef,
    ) {
        for (symbol, id) in globals {
            let Some(global) = unit.module.get_global(symbol) else { continue };
            let is_internal =
                unit.program.globals.get(symbol).is_some_and(|it| it.linkage == Linkage::Internal);
            let declared = &info.declarations[*id];
            let (file, line) = self.place(declared.span);
            let ((name, length), ty) = (text(&declared.name), self.ty(info, &declared.ty));
            // SAFETY: all the metadata is of this builder, and the name is passed with its length.
            #[rustfmt::skip]
            unsafe {
                let described = LLVMDIBuilderCreateGlobalVariableExpression(
                    self.builder, scope, name, length, c"".as_ptr(), 0, file, line, ty, is_internal.into(),
                    self.expression(&mut []), null_mut(), 0,
                );
                LLVMGlobalAddDebugInfo(global.as_value_ref(), described);
            };
        }
    }

    fn expression(&self, operations: &mut [u64]) -> LLVMMetadataRef {
        // SAFETY: the builder is live, and the operations are passed with their count.
        unsafe { LLVMDIBuilderCreateExpression(self.builder, operations.as_mut_ptr(), operations.len()) }
    }
}

impl FunctionDebug<'_> {
    /// Says where the variables live, once `body` has given them their homes.
    pub fn describe_variables(&self, body: &Body<'_, '_>) {
        let (debug, Some(info)) = (self.unit, self.unit.info) else { return };
        let variables = body.source.locals.variables.iter_enumerated();
        let variables = variables.filter_map(|(id, it)| Some((id, it.debug?, *body.variables.get(&id)?)));
        // Each constituent of a directive may copy a variable. The body uses the last copy.
        let key = |visible: Visible| (visible.declaration, visible.scope);
        let last: HashMap<_, _> = variables.clone().map(|(id, visible, _)| (key(visible), id)).collect();
        for (id, visible, home) in variables.filter(|(id, visible, _)| last[&key(*visible)] == *id) {
            let declared = &info.declarations[visible.declaration];
            let expression = match (body.size_in_frame(id).is_some(), declared.is_decayed) {
                (true, false) | (false, true) => debug.expression(&mut []),
                (false, false) => debug.expression(&mut [DEREFERENCE]),
                (true, true) => continue,
            };
            let scope = visible.scope.and_then(|span| self.blocks.scope_of(span)).unwrap_or(self.subprogram);
            let position = self.parameters.iter().position(|&it| (it, None) == key(visible));
            let (builder, (file, line)) = (debug.builder, debug.place(declared.span));
            let ((name, length), ty) = (text(&declared.name), debug.ty(info, &declared.ty));
            let (location, block) = (debug.location(declared.span, scope), raw::insertion_block(&body.frame));
            // SAFETY: all the metadata is of this builder, the name is passed with its length, and `home`
            // is an `alloca` in `block`.
            #[rustfmt::skip]
            unsafe {
                let variable = match position {
                    Some(index) => LLVMDIBuilderCreateParameterVariable(
                        builder, scope, name, length, index as c_uint + 1, file, line, ty, 1, 0,
                    ),
                    None => LLVMDIBuilderCreateAutoVariable(
                        builder, scope, name, length, file, line, ty, 1, 0, 0,
                    ),
                };
                LLVMDIBuilderInsertDeclareRecordAtEnd(
                    builder, home.as_value_ref(), variable, expression, location, block.as_mut_ptr(),
                );
            };
        }
    }
}
