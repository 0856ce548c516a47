//! Source positions, as debug information.
//!
//! Either kind of debug information that inkwell offers makes PTX say `.target ..., debug`, which
//! turns the optimiser of `ptxas` off. LLVM has a third kind, and this file uses the C interface to
//! ask for it.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ffi::{c_char, c_uint};

use ferry_diagnostics::{FileId, Sources, Span};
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

/// The values of `DICompileUnit::DebugEmissionKind`. The C interface passes the second on, but has no
/// name for it.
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

/// The module's debug information is complete once this is dropped.
pub struct Lines<'a> {
    context: &'a Context,
    sources: &'a Sources,
    folder: String,
    builder: LLVMDIBuilderRef,
}

/// The positions within one function.
pub struct FunctionLines<'a> {
    lines: &'a Lines<'a>,
    subprogram: LLVMMetadataRef,
    /// A position takes its file from its scope, and a function may hold code from several files.
    scopes: RefCell<HashMap<FileId, LLVMMetadataRef>>,
}

impl<'a> Lines<'a> {
    pub fn new(unit: &Unit<'a, '_>, sources: &'a Sources, info: LineInfo) -> Self {
        let (kind, folder) = match info {
            // Debuggers look there for files with relative paths.
            LineInfo::Tables => {
                (LINE_TABLES_ONLY, std::env::current_dir().unwrap_or_default().display().to_string())
            }
            LineInfo::Directives => (DIRECTIVES_ONLY, String::new()),
        };
        let version = unit.context.i32_type().const_int(debug_metadata_version().into(), false);
        unit.module.add_basic_value_flag("Debug Info Version", FlagBehavior::Warning, version);
        // SAFETY: the module is live, and is borrowed for as long as the builder exists.
        let builder = unsafe { LLVMCreateDIBuilder(unit.module.as_mut_ptr()) };
        let lines = Self { context: unit.context, sources, folder, builder };
        let file = lines.file(&unit.module.get_source_file_name().to_string_lossy());
        let (language, none) = (LLVMDWARFSourceLanguage::LLVMDWARFSourceLanguageC11, c"".as_ptr());
        // SAFETY: `file` is of this builder, and every string is empty.
        #[rustfmt::skip]
        unsafe {
            create_compile_unit(
                builder, language, file, none, 0, 1, none, 0, 0, none, 0, kind, 0, 0, 0, none, 0, none, 0,
            )
        };
        lines
    }

    fn file(&self, path: &str) -> LLVMMetadataRef {
        // SAFETY: the builder is live, and both strings are passed with their lengths.
        unsafe {
            LLVMDIBuilderCreateFile(
                self.builder,
                path.as_ptr().cast(),
                path.len(),
                self.folder.as_ptr().cast(),
                self.folder.len(),
            )
        }
    }

    pub fn enter(&'a self, function: FunctionValue<'_>, span: Span) -> FunctionLines<'a> {
        let name = function.get_name().to_bytes();
        let (file, line) = (self.file(&self.sources.path(span)), self.sources.line(span));
        let (text, length, none) = (name.as_ptr().cast(), name.len(), c"".as_ptr());
        // SAFETY: all the metadata is of this builder, and the name is passed with its length.
        let subprogram = unsafe {
            let ty = LLVMDIBuilderCreateSubroutineType(self.builder, file, std::ptr::null_mut(), 0, 0);
            #[rustfmt::skip]
            let subprogram = LLVMDIBuilderCreateFunction(
                self.builder, file, text, length, none, 0, file, line, ty, 0, 1, line, 0, 1,
            );
            LLVMSetSubprogram(function.as_value_ref(), subprogram);
            subprogram
        };
        FunctionLines { lines: self, subprogram, scopes: RefCell::new([(span.file, subprogram)].into()) }
    }
}

impl Drop for Lines<'_> {
    fn drop(&mut self) {
        // SAFETY: nothing uses the builder after this.
        unsafe {
            LLVMDIBuilderFinalize(self.builder);
            LLVMDisposeDIBuilder(self.builder);
        }
    }
}

impl FunctionLines<'_> {
    /// Gives `span` to the instructions that `builder` makes from now on.
    pub fn locate(&self, builder: &Builder<'_>, span: Span) {
        let Lines { context, sources, builder: debug, .. } = *self.lines;
        let scope = *self.scopes.borrow_mut().entry(span.file).or_insert_with(|| {
            let file = self.lines.file(&sources.path(span));
            // SAFETY: the scope and the file are of this builder.
            unsafe { LLVMDIBuilderCreateLexicalBlockFile(debug, self.subprogram, file, 0) }
        });
        let at = sources.position(span);
        // SAFETY: the scope is a local one in this context, and a location need not be inlined anywhere.
        unsafe {
            let location = LLVMDIBuilderCreateDebugLocation(
                context.raw(),
                at.line,
                at.column,
                scope,
                std::ptr::null_mut(),
            );
            LLVMSetCurrentDebugLocation2(builder.as_mut_ptr(), location);
        }
    }
}
