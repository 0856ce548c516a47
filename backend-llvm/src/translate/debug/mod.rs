//! Debug information: source positions, and on the host the variables and their types.
//!
//! Either kind of debug information that inkwell offers makes PTX say `.target ..., debug`, which
//! turns the optimiser of `ptxas` off. LLVM has a third kind, and this file uses the C interface to
//! ask for it.

mod types;
mod variables;

use std::cell::RefCell;
use std::collections::HashMap;
use std::ffi::{c_char, c_uint};

use ferry_diagnostics::{FileId, Sources, Span};
use ferry_middle::ir::debug::{DebugInfo, DeclarationId};
use ferry_middle::ir::{self, Linkage, Lowered};
use inkwell::builder::Builder;
use inkwell::context::Context;
use inkwell::debug_info::debug_metadata_version;
use inkwell::llvm_sys::core::LLVMSetCurrentDebugLocation2;
use inkwell::llvm_sys::debuginfo::*;
use inkwell::llvm_sys::prelude::{LLVMBool, LLVMDIBuilderRef, LLVMMetadataRef};
use inkwell::module::FlagBehavior;
use inkwell::values::{AsValueRef, FunctionValue};

use super::Unit;
use crate::LineInfo;
use types::Records;
use variables::Blocks;

/// The values of `DICompileUnit::DebugEmissionKind`. The C interface passes the last on, but has no
/// name for it.
const FULL: c_uint = 1;
const LINE_TABLES_ONLY: c_uint = 2;
const DIRECTIVES_ONLY: c_uint = 3;

unsafe extern "C" {
    /// As in `llvm_sys`, but for the type of `kind`.
    #[link_name = "LLVMDIBuilderCreateCompileUnit"]
    fn create_compile_unit(
        builder: LLVMDIBuilderRef,
        language: LLVMDWARFSourceLanguage,
        file: LLVMMetadataRef,
        producer: *const c_char,
        producer_length: usize,
        is_optimized: LLVMBool,
        flags: *const c_char,
        flags_length: usize,
        runtime_version: c_uint,
        split_name: *const c_char,
        split_name_length: usize,
        kind: c_uint,
        dwo_id: c_uint,
        split_debug_inlining: LLVMBool,
        for_profiling: LLVMBool,
        sysroot: *const c_char,
        sysroot_length: usize,
        sdk: *const c_char,
        sdk_length: usize,
    ) -> LLVMMetadataRef;
}

/// A string as the C interface takes it.
fn text(string: &str) -> (*const c_char, usize) {
    (string.as_ptr().cast(), string.len())
}

/// The module's debug information is complete once this is dropped.
pub struct UnitDebug<'a> {
    context: &'a Context,
    sources: &'a Sources,
    /// Absent if only lines are wanted.
    info: Option<&'a DebugInfo>,
    folder: String,
    builder: LLVMDIBuilderRef,
    records: RefCell<Records>,
}

/// The positions and variables within one function.
pub struct FunctionDebug<'a> {
    unit: &'a UnitDebug<'a>,
    subprogram: LLVMMetadataRef,
    /// None for an outlined region.
    parameters: &'a [DeclarationId],
    blocks: Blocks,
    /// A position takes its file from its scope, and a function may hold code from several files.
    files: RefCell<HashMap<FileId, LLVMMetadataRef>>,
}

impl<'a> UnitDebug<'a> {
    pub fn new(unit: &Unit<'a, '_>, sources: &'a Sources, lines: LineInfo) -> Self {
        let (kind, info, folder) = match lines {
            LineInfo::Tables => {
                let info = unit.program.debug.as_deref();
                // Debuggers look there for files with relative paths.
                let folder = std::env::current_dir().unwrap_or_default().display().to_string();
                (if info.is_some() { FULL } else { LINE_TABLES_ONLY }, info, folder)
            }
            LineInfo::Directives => (DIRECTIVES_ONLY, None, String::new()),
        };
        let version = unit.context.i32_type().const_int(debug_metadata_version().into(), false);
        unit.module.add_basic_value_flag("Debug Info Version", FlagBehavior::Warning, version);
        // SAFETY: the module is live, and is borrowed for as long as the builder exists.
        let builder = unsafe { LLVMCreateDIBuilder(unit.module.as_mut_ptr()) };
        let debug =
            Self { context: unit.context, sources, info, folder, builder, records: RefCell::default() };
        let file = debug.file(&unit.module.get_source_file_name().to_string_lossy());
        let (language, none) = (LLVMDWARFSourceLanguage::LLVMDWARFSourceLanguageC11, c"".as_ptr());
        // SAFETY: `file` is of this builder, and every string is empty.
        #[rustfmt::skip]
        let compile_unit = unsafe {
            create_compile_unit(
                builder, language, file, none, 0, 1, none, 0, 0, none, 0, kind, 0, 0, 0, none, 0, none, 0,
            )
        };
        if let Some(info) = info {
            debug.describe_globals(unit, info, &info.globals, compile_unit);
        }
        debug
    }

    fn file(&self, path: &str) -> LLVMMetadataRef {
        let ((path, path_length), (folder, folder_length)) = (text(path), text(&self.folder));
        // SAFETY: the builder is live, and both strings are passed with their lengths.
        unsafe { LLVMDIBuilderCreateFile(self.builder, path, path_length, folder, folder_length) }
    }

    /// The file and the line.
    fn place(&self, span: Span) -> (LLVMMetadataRef, u32) {
        (self.file(&self.sources.path(span)), self.sources.line(span))
    }

    fn location(&self, span: Span, scope: LLVMMetadataRef) -> LLVMMetadataRef {
        let (at, inlined_at) = (self.sources.position(span), std::ptr::null_mut());
        // SAFETY: the scope is a local one in this context, and a location need not be inlined anywhere.
        unsafe { LLVMDIBuilderCreateDebugLocation(self.context.raw(), at.line, at.column, scope, inlined_at) }
    }

    pub fn enter(
        &'a self,
        unit: &Unit<'_, '_>,
        source: &ir::Function<Lowered>,
        function: FunctionValue<'_>,
    ) -> FunctionDebug<'a> {
        let symbol = function.get_name().to_string_lossy();
        let origin = self.info.and_then(|info| Some((info, info.functions.get(&source.source_name)?)));
        // A region that was outlined from a function sees its statics, but has not its prototype.
        let (ty, parameters) = match origin.filter(|(_, it)| *it.symbol == *symbol) {
            Some((info, it)) => (self.prototype(info, &it.prototype), it.parameters.as_slice()),
            None => (self.subroutine_type(&mut []), [].as_slice()),
        };
        let ((name, length), (file, line)) = (text(&symbol), self.place(source.span));
        let is_internal = (source.linkage == Linkage::Internal).into();
        // SAFETY: all the metadata is of this builder, and the name is passed with its length.
        let subprogram = unsafe {
            #[rustfmt::skip]
            let subprogram = LLVMDIBuilderCreateFunction(
                self.builder, file, name, length, c"".as_ptr(), 0, file, line, ty, is_internal, 1, line,
                LLVMDIFlagPrototyped, 1,
            );
            LLVMSetSubprogram(function.as_value_ref(), subprogram);
            subprogram
        };
        let mut blocks = Blocks::default();
        if let Some((info, origin)) = origin {
            self.describe_globals(unit, info, &origin.statics, subprogram);
            blocks = Blocks::new(self, subprogram, &source.locals);
        }
        let files = RefCell::new([(source.span.file, subprogram)].into());
        FunctionDebug { unit: self, subprogram, parameters, blocks, files }
    }
}

impl Drop for UnitDebug<'_> {
    fn drop(&mut self) {
        if let Some(info) = self.info {
            self.define_records(info);
        }
        // SAFETY: nothing uses the builder after this.
        unsafe {
            LLVMDIBuilderFinalize(self.builder);
            LLVMDisposeDIBuilder(self.builder);
        }
    }
}

impl FunctionDebug<'_> {
    /// Gives `span` to the instructions that `builder` makes from now on.
    pub fn locate(&self, builder: &Builder<'_>, span: Span) {
        let scope = self.blocks.scope_of(span).unwrap_or_else(|| {
            *self.files.borrow_mut().entry(span.file).or_insert_with(|| {
                let (file, _) = self.unit.place(span);
                // SAFETY: the scope and the file are of this builder.
                unsafe { LLVMDIBuilderCreateLexicalBlockFile(self.unit.builder, self.subprogram, file, 0) }
            })
        });
        // SAFETY: the location is of the builder's context.
        unsafe { LLVMSetCurrentDebugLocation2(builder.as_mut_ptr(), self.unit.location(span, scope)) };
    }

    pub fn has_variables(&self) -> bool {
        self.unit.info.is_some()
    }

    /// Whether code at `span` can be what gives the variables of the function at `head` their first values.
    pub fn is_in_head(&self, head: Span, span: Span) -> bool {
        let is_parameter =
            |info: &DebugInfo| self.parameters.iter().any(|&id| info.declarations[id].span == span);
        self.unit.info.is_some_and(|info| span == head || is_parameter(info))
    }
}
