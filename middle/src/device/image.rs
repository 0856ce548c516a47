//! The host data through which the runtime finds the device program.

use std::mem::offset_of;

use ferry_abi::call::{Image, KernelHandle, REGISTER};

use super::DeviceProgram;
use super::link::{cell_symbol, handle_symbol};
use super::statics::HostAddress;
use crate::ir::*;

// No C name can collide with these.
const PTX: &str = "ferry.ptx";
const MANIFEST: &str = "ferry.manifest";
const VARIABLES: &str = "ferry.variables";
const IMAGE: &str = "ferry.image";

fn address(offset: usize, symbol: &str) -> Piece {
    Piece { offset: offset as u64, value: PieceValue::Address { symbol: symbol.into(), addend: 0 } }
}

fn record<T>(pieces: Vec<Piece>) -> Global {
    Global::constant(size_of::<T>() as u64, align_of::<T>() as u64, pieces)
}

impl DeviceProgram {
    /// A module that holds `ptx`, defines each kernel's handle, and registers itself at start-up.
    pub fn image(&self, ptx: &str) -> Module<Lowered> {
        let mut module = Module::default();
        let mut define = |name: &str, global| drop(module.globals.insert(name.into(), global));
        let manifest = serde_json::to_string(&self.manifest).expect("a manifest is plain data");
        define(PTX, Global::c_string(ptx));
        define(MANIFEST, Global::c_string(&manifest));

        let elsewhere = || Global { linkage: Linkage::External, contents: None, ..record::<u8>(Vec::new()) };
        let mut cells = Vec::new();
        for (variable, host) in self.manifest.variables.iter().zip(&self.host_addresses) {
            let cell = cell_symbol(&variable.symbol);
            match host {
                HostAddress::InCell => define(&cell, elsewhere().hidden(Linkage::External)),
                HostAddress::Symbol(name) => {
                    define(name, elsewhere());
                    define(&cell, record::<usize>(vec![address(0, name)]));
                }
            }
            cells.push(address(cells.len() * size_of::<usize>(), &cell));
        }
        for cell in self.manifest.indirect_functions.iter().map(|symbol| cell_symbol(symbol)) {
            define(&cell, elsewhere().hidden(Linkage::External));
            cells.push(address(cells.len() * size_of::<usize>(), &cell));
        }
        define(VARIABLES, Global::constant(8 * cells.len() as u64, 8, cells));
        let fields = [
            (offset_of!(Image, ptx), PTX),
            (offset_of!(Image, manifest), MANIFEST),
            (offset_of!(Image, variables), VARIABLES),
        ];
        define(IMAGE, record::<Image>(fields.map(|(offset, symbol)| address(offset, symbol)).into()));

        for (index, kernel) in (0u64..).zip(&self.manifest.kernels) {
            let value = PieceValue::Bytes(index.to_le_bytes().into());
            let index = Piece { offset: offset_of!(KernelHandle, index) as u64, value };
            let handle = record::<KernelHandle>(vec![address(offset_of!(KernelHandle, image), IMAGE), index]);
            define(&handle_symbol(&kernel.symbol), handle.hidden(Linkage::External));
        }

        let variables = self.module.globals.values().filter_map(|global| Some(global.source.as_ref()?.span));
        if let Some(span) = self.decisions.iter().map(|kernel| kernel.span).chain(variables).next() {
            let mut builder = Builder::new(Locals::default(), span);
            builder.call(REGISTER, vec![Operand::Global(IMAGE.into())]);
            let mut register = Function::internal("register".into(), span, Vec::new(), builder);
            register.attributes =
                Attributes { constructor: Some(DEFAULT_PRIORITY), is_library: true, ..Attributes::default() };
            module.functions.insert("register".into(), register);
        }
        module
    }
}
