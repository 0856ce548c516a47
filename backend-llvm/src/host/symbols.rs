//! Gives a translated module its aliases and sections, and keeps what must stay.

use ferry_middle::ir::{Linkage, Symbols};
use inkwell::AddressSpace;
use inkwell::module::{self, Module};
use inkwell::values::GlobalValue;

use crate::raw;
use crate::translate::{set_linkage, set_visibility};

pub fn describe_symbols(module: &Module<'_>, symbols: &Symbols) {
    for (name, section) in &symbols.sections {
        find(module, name).into_iter().for_each(|it| it.set_section(Some(section)));
    }
    for (name, alias) in &symbols.aliases {
        let Some(target) = find(module, &alias.target) else { continue };
        let added = raw::add_alias(module, target);
        // The declaration is left without uses, and gives up its name.
        if let Some(declared) = find(module, name) {
            declared.as_pointer_value().replace_all_uses_with(added.as_pointer_value());
            declared.set_name(&format!("{name}.declared"));
            set_linkage(declared, Linkage::External, false);
            declared.set_visibility(Default::default());
        }
        added.set_name(name);
        set_linkage(added, alias.linkage, true);
        set_visibility(added, alias.visibility);
    }
    let kept = symbols.kept.iter().filter_map(|name| find(module, name));
    let kept = Vec::from_iter(kept.map(GlobalValue::as_pointer_value));
    if !kept.is_empty() {
        let entries = module.get_context().ptr_type(AddressSpace::default()).const_array(&kept);
        let list = module.add_global(entries.get_type(), None, "llvm.compiler.used");
        list.set_linkage(module::Linkage::Appending);
        list.set_section(Some("llvm.metadata"));
        list.set_initializer(&entries);
    }
}

fn find<'ctx>(module: &Module<'ctx>, name: &str) -> Option<GlobalValue<'ctx>> {
    module.get_function(name).map(|it| it.as_global_value()).or_else(|| module.get_global(name))
}
