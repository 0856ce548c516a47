//! Finds the mappings that a construct names, and those that its kernel can reach through pointers.

use std::collections::HashSet;

use ferry_abi::call::MapFlags;
use ferry_abi::record::{DirectivePlace, ListItem, MappingUse, Way};

use super::mirror::read_host;
use crate::construct::{Cause, Directive, DirectiveSite, Item};
use crate::mapping::{Mapping, Origin, Table};
use crate::observe::check;

/// Of a construct's items, and of the pointers that each leads to.
const MOST_FOLLOWED: usize = 64;

pub fn place_of(site: DirectiveSite) -> DirectivePlace {
    DirectivePlace { file: site.file.display().to_string(), line: site.line, construct: site.id }
}

pub fn listed(name: &str, site: DirectiveSite) -> ListItem {
    ListItem { text: name.into(), directive: Some(place_of(site)) }
}

pub fn origin_of(mapping: &Mapping) -> ListItem {
    match mapping.origin {
        Origin::Clause { name, site } => listed(name, site),
        Origin::DeclareTarget { name } | Origin::Constant { name } => {
            ListItem { text: name.into(), directive: None }
        }
        Origin::Associated => ListItem { text: "omp_target_associate_ptr".into(), directive: None },
    }
}

fn pointer_at(address: u64) -> Option<u64> {
    read_host(address, size_of::<u64>()).try_into().ok().map(u64::from_ne_bytes)
}

/// What a kernel gets for a pointer, if the program has taken that from the device.
pub fn device_pointer(item: &Item) -> Option<u64> {
    match item.has(MapFlags::FIRSTPRIVATE) {
        true => (item.bytes() == size_of::<u64>() as u64).then(|| pointer_at(item.range.start)).flatten(),
        false => Some(item.base),
    }
}

/// After the construct has mapped or updated its items.
pub fn find(
    site: DirectiveSite,
    directive: Directive,
    items: &[Item],
    device: usize,
    table: &Table,
) -> Vec<MappingUse> {
    let way = match directive {
        Directive::Target => Way::Kernel,
        Directive::DataBegin | Directive::EnterData => Way::Maps,
        Directive::Update => Way::Updates,
        Directive::DataEnd | Directive::ExitData => return Vec::new(),
    };
    let mut found = Vec::new();
    for item in
        items.iter().filter(|it| !matches!(it.cause(), Cause::Holder | Cause::Temporary)).take(MOST_FOLLOWED)
    {
        let mapping = match (item.is_mapped(), way) {
            (true, _) => table.holding(item.range.start),
            (false, Way::Kernel) if !item.has(MapFlags::FIRSTPRIVATE) && item.base != 0 => {
                table.matching(item.range.start)
            }
            (false, Way::Kernel) => device_pointer(item).and_then(|pointer| {
                table.iter().find(|it| (it.device..it.translate(it.host.end)).contains(&pointer))
            }),
            (false, _) => None,
        };
        let is_mappers = item.cause() == Cause::Mapper && way != Way::Updates;
        let way = if is_mappers { Way::MapsByMapper } else { way };
        let (mut reached, mut seen) = (Vec::from_iter(mapping.map(|it| (it, way))), HashSet::new());
        while let Some((mapping, way)) = reached.pop().filter(|_| seen.len() < MOST_FOLLOWED) {
            if !seen.insert(mapping.host.start) {
                continue;
            }
            let declared = check::device(device).and_then(|it| it.host_object_at(mapping.host.start));
            found.push(MappingUse { origin: origin_of(mapping), declared, by: listed(item.name, site), way });
            let pointers =
                mapping.attached.keys().filter(|_| directive == Directive::Target).take(MOST_FOLLOWED);
            let targets = pointers.filter_map(|cell| table.matching(pointer_at(*cell)?));
            reached.extend(targets.map(|target| (target, Way::KernelByPointers)));
        }
    }
    found
}
