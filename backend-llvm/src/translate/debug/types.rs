//! C's types, in DWARF's terms.

use std::collections::HashMap;
use std::ffi::c_uint;
use std::ptr::null_mut;

use ferry_middle::ir::debug::{DebugInfo, Encoding, Member, Prototype, RecordId, Type};
use inkwell::llvm_sys::debuginfo::*;
use inkwell::llvm_sys::prelude::LLVMMetadataRef;

use super::{UnitDebug, text};

// DWARF 5, table 7.3.
const STRUCTURE_TAG: c_uint = 0x13;
const UNION_TAG: c_uint = 0x17;
const CONST_TAG: c_uint = 0x26;
const VOLATILE_TAG: c_uint = 0x35;

/// DWARF 5, table 7.11.
fn encoding_code(encoding: Encoding) -> LLVMDWARFTypeEncoding {
    match encoding {
        Encoding::Boolean => 2,
        Encoding::Complex => 3,
        Encoding::Real => 4,
        Encoding::Signed => 5,
        Encoding::SignedCharacter => 6,
        Encoding::Unsigned => 7,
        Encoding::UnsignedCharacter => 8,
    }
}

impl UnitDebug<'_> {
    /// Null for `void`.
    pub(super) fn ty(&self, info: &DebugInfo, ty: &Type) -> LLVMMetadataRef {
        let builder = self.builder;
        // SAFETY: all the metadata is of this builder, and each text or list is passed with its length.
        unsafe {
            match ty {
                Type::Void => null_mut(),
                Type::Number { name, bytes, encoding } => {
                    let (name, length) = text(name);
                    LLVMDIBuilderCreateBasicType(
                        builder,
                        name,
                        length,
                        8 * bytes,
                        encoding_code(*encoding),
                        0,
                    )
                }
                Type::Const(ty) => LLVMDIBuilderCreateQualifiedType(builder, CONST_TAG, self.ty(info, ty)),
                Type::Volatile(ty) => {
                    LLVMDIBuilderCreateQualifiedType(builder, VOLATILE_TAG, self.ty(info, ty))
                }
                Type::Pointer(pointee) => {
                    LLVMDIBuilderCreatePointerType(builder, self.ty(info, pointee), 64, 0, 0, c"".as_ptr(), 0)
                }
                Type::Array(element, length) => {
                    let mut range =
                        LLVMDIBuilderGetOrCreateSubrange(builder, 0, length.map_or(-1, u64::cast_signed));
                    LLVMDIBuilderCreateArrayType(builder, 0, 0, self.ty(info, element), &mut range, 1)
                }
                Type::Function(prototype) => self.prototype(info, prototype),
                Type::Record(id) => self.record(info, *id),
            }
        }
    }

    pub(super) fn prototype(&self, info: &DebugInfo, prototype: &Prototype) -> LLVMMetadataRef {
        let Prototype { result, parameters, is_variadic } = prototype;
        let types = std::iter::once(result).chain(parameters).chain(is_variadic.then_some(&Type::Void));
        self.subroutine_type(&mut types.map(|ty| self.ty(info, ty)).collect::<Vec<_>>())
    }

    /// From the result's type and then the parameters'.
    pub(super) fn subroutine_type(&self, types: &mut [LLVMMetadataRef]) -> LLVMMetadataRef {
        let (types, count) = (types.as_mut_ptr(), types.len() as c_uint);
        // SAFETY: the types are of this builder, and are passed with their count.
        unsafe {
            LLVMDIBuilderCreateSubroutineType(self.builder, null_mut(), types, count, LLVMDIFlagPrototyped)
        }
    }

    /// A member may point back to its record, so a placeholder stands for each until [`Self::define_records`].
    fn record(&self, info: &DebugInfo, id: RecordId) -> LLVMMetadataRef {
        let mut records = self.records.borrow_mut();
        let Records { placeholders, undefined } = &mut *records;
        *placeholders.entry(id).or_insert_with(|| {
            undefined.push(id);
            let (tag, none) = (tag_of(info, id), c"".as_ptr());
            // SAFETY: the builder is live, and both strings are empty.
            #[rustfmt::skip]
            let placeholder = unsafe {
                LLVMDIBuilderCreateReplaceableCompositeType(
                    self.builder, tag, none, 0, null_mut(), null_mut(), 0, 0, 0, 0, 0, none, 0,
                )
            };
            placeholder
        })
    }

    /// Replaces the placeholders. No type may be asked for afterwards.
    pub(super) fn define_records(&self, info: &DebugInfo) {
        let mut definitions = Vec::new();
        let next = || self.records.borrow_mut().undefined.pop();
        while let Some(id) = next() {
            definitions.push((self.record(info, id), self.definition(info, id)));
        }
        for (placeholder, definition) in definitions {
            // SAFETY: each placeholder is a temporary node, and is replaced once. LLVM frees a node that a
            // replacement makes equal to another, but the definitions differ in their identifiers.
            unsafe { LLVMMetadataReplaceAllUsesWith(placeholder, definition) };
        }
    }

    fn definition(&self, info: &DebugInfo, id: RecordId) -> LLVMMetadataRef {
        let record = &info.records[id];
        let mut members: Vec<_> = record.members.iter().map(|member| self.member(info, member)).collect();
        let (builder, members, count) = (self.builder, members.as_mut_ptr(), members.len() as c_uint);
        let (name, length) = text(record.tag.as_deref().unwrap_or_default());
        let identifier = id.index().to_string();
        let ((key, key_length), nothing) = (text(&identifier), null_mut());
        // SAFETY: all the metadata is of this builder, and each text or list is passed with its length.
        #[rustfmt::skip]
        let definition = unsafe {
            match record.bytes.map(|bytes| bytes.saturating_mul(8)) {
                None => LLVMDIBuilderCreateForwardDecl(
                    builder, tag_of(info, id), name, length, nothing, nothing, 0, 0, 0, 0, key, key_length,
                ),
                Some(bits) if record.is_union => LLVMDIBuilderCreateUnionType(
                    builder, nothing, name, length, nothing, 0, bits, 0, 0, members, count, 0,
                    key, key_length,
                ),
                Some(bits) => LLVMDIBuilderCreateStructType(
                    builder, nothing, name, length, nothing, 0, bits, 0, 0, nothing, members, count, 0,
                    nothing, key, key_length,
                ),
            }
        };
        definition
    }

    fn member(&self, info: &DebugInfo, member: &Member) -> LLVMMetadataRef {
        let Member { first_bit, bits, .. } = *member;
        let (name, length) = text(member.name.as_deref().unwrap_or_default());
        let (builder, nothing, ty) = (self.builder, null_mut(), self.ty(info, &member.ty));
        // SAFETY: the type is of this builder, and the name is passed with its length.
        #[rustfmt::skip]
        let member = unsafe {
            if member.is_bit_field {
                LLVMDIBuilderCreateBitFieldMemberType(
                    builder, nothing, name, length, nothing, 0, bits, first_bit, 0, 0, ty,
                )
            } else {
                LLVMDIBuilderCreateMemberType(
                    builder, nothing, name, length, nothing, 0, bits, 0, first_bit, 0, ty,
                )
            }
        };
        member
    }
}

fn tag_of(info: &DebugInfo, id: RecordId) -> c_uint {
    if info.records[id].is_union { UNION_TAG } else { STRUCTURE_TAG }
}

/// The records that have been asked for.
#[derive(Default)]
pub(super) struct Records {
    placeholders: HashMap<RecordId, LLVMMetadataRef>,
    undefined: Vec<RecordId>,
}
