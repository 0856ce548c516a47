//! The program's variables, each with what directives and kernels do with it.

use std::collections::{BTreeMap, BTreeSet};

use ferry_abi::record::{MappingUse, Way};
use ferry_diagnostics::Sources;
use ferry_frontend::ast::{ClauseKind, Construct, Leaf, Locator, MapKind, Storage};
use ferry_middle::check::SiteTable;
use ferry_middle::device::DeviceProgram;
use serde::Serialize;

use crate::names::NameResolver;
use crate::source::Located;

#[derive(Serialize)]
pub struct DeclaredVariable<'a> {
    name: &'a str,
    r#type: String,
    #[serde(flatten)]
    place: Located,
    homes: &'a [(usize, usize)],
    is_declare_target: bool,
    /// Whether it is static, and device code uses a copy of its own.
    is_on_device: bool,
    is_in_kernel: bool,
    /// Whether a directive maps its own bytes, rather than only what it points to.
    is_mapped: bool,
    /// Each completes "line 5 ...".
    deeds: Vec<(Located, String)>,
}

#[derive(Clone, Default)]
struct Deeds {
    is_mapped: bool,
    /// What is done where, and the items by which.
    by_place: BTreeMap<(Located, String), BTreeSet<String>>,
}

/// `sites` are those of the probes in host code.
pub fn describe<'a>(
    names: &'a NameResolver,
    program: Option<&DeviceProgram>,
    uses: &[MappingUse],
    sites: &SiteTable,
    sources: &Sources,
) -> Vec<DeclaredVariable<'a>> {
    let mut all = vec![Deeds::default(); names.variables.len()];
    add_clauses(&mut all, names, sources);
    uses.iter().for_each(|found| add_use(&mut all, found, names, sites));
    let statics =
        program.iter().flat_map(|it| it.module.globals.values()).filter_map(|it| it.source.as_ref());
    let on_device = BTreeSet::from_iter(statics.filter_map(|it| names.declared_at(&it.name, it.span)));
    let describe = |(index, deeds): (usize, Deeds)| {
        let (known, variable) = (&names.variables[index], names.variables[index].variable);
        let sentence = |((place, what), items): (_, BTreeSet<String>)| {
            let items = Vec::from_iter(items.iter().map(|item| format!(" `{item}`")));
            (place, what + items.join(" and").as_str())
        };
        DeclaredVariable {
            name: &variable.name,
            r#type: known.types.spell(&variable.ty),
            place: Located::of(variable.span, sources),
            homes: &known.homes,
            is_declare_target: matches!(&variable.storage, Storage::Static(it) if it.declare_target.is_some()),
            is_on_device: on_device.contains(&index),
            is_in_kernel: names.is_in_kernel(known),
            is_mapped: deeds.is_mapped,
            deeds: deeds.by_place.into_iter().map(sentence).collect(),
        }
    };
    all.into_iter().enumerate().map(describe).collect()
}

/// What the source says.
fn add_clauses(all: &mut [Deeds], names: &NameResolver, sources: &Sources) {
    for (construct, unit) in names.constructs() {
        for clause in &construct.clauses {
            let (items, verb) = match &clause.kind {
                ClauseKind::Map { kind, items, .. } => (&items[..], verb(construct, *kind)),
                other => (other.reduced_items(), "has a reduction that combines private copies into"),
            };
            for item @ Locator { root, text, .. } in items {
                let root = &unit.variables[*root];
                let Some(index) = names.owner_of(root) else { continue };
                let (deeds, is_whole) = (&mut all[index], *text == root.name);
                deeds.is_mapped |= verb == MAPS && item.pointer().is_none();
                let what = if is_whole { format!("{verb} it") } else { verb.into() };
                let items = deeds.by_place.entry((Located::of(construct.span, sources), what)).or_default();
                items.extend((!is_whole).then(|| text.to_string()));
            }
        }
    }
}

const MAPS: &str = "maps";

fn verb(construct: &Construct, kind: MapKind) -> &'static str {
    match (construct.leaves.first(), kind) {
        (Some(Leaf::TargetUpdate), MapKind::To) => "updates the device's copy of",
        (Some(Leaf::TargetUpdate), _) => "updates the host's copy of",
        (Some(Leaf::TargetExitData), _) => "unmaps",
        _ => MAPS,
    }
}

/// What the run shows of a variable under other names.
fn add_use(all: &mut [Deeds], found: &MappingUse, names: &NameResolver, sites: &SiteTable) {
    let Some(place) = &found.by.directive else { return };
    let declaration = found.declared.and_then(|site| sites.get(site));
    let object = declaration.and_then(|it| names.declared_at(&it.variable.as_ref()?.0, it.span));
    // The variable that the mapping is named after may only point to its bytes.
    let namesake = names.root_of(&found.origin).filter(|index| Some(*index) != object);
    for index in object.into_iter().chain(namesake) {
        let is_pointer = names.variables[index].variable.ty.is_pointer();
        let what = match Some(index) == object
            || found.origin.text == *names.variables[index].variable.name && !is_pointer
        {
            true => "it".into(),
            false => format!("`{}`", found.origin.text),
        };
        all[index].is_mapped |= what == "it";
        if names.root_of(&found.by) == Some(index) {
            continue;
        }
        let deed = match found.way {
            Way::Maps => format!("maps {what} as"),
            Way::MapsByMapper => format!("maps {what} by a mapper, as"),
            Way::Updates => format!("copies {what} as"),
            Way::Kernel => format!("runs a kernel that reaches {what} through a pointer, as"),
            Way::KernelByPointers => format!("runs a kernel that can reach {what} through the pointers in"),
        };
        all[index].by_place.entry((Located::at(place), deed)).or_default().insert(found.by.text.clone());
    }
}
