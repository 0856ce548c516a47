//! The variables that a kernel needs mapped, though its construct may not name them.
//!
//! Only the link sees what a region's callees use, so host code has no items for these.

use std::ops::Range;

use ferry_abi::call::MapFlags;
use ferry_abi::manifest::Reach;

use crate::construct::{Construct, Item};
use crate::device::Device;
use crate::error::Result;
use crate::image::RegisteredProgram;

pub fn add_items(
    device: &Device,
    program: &'static RegisteredProgram,
    reaches: &[Reach],
    construct: &mut Construct,
) -> Result<()> {
    for &Reach { variable, is_addressed } in reaches {
        let (description, range) = (&program.manifest.variables[variable], program.range_of(variable));
        let item = |range: Range<u64>, base_pointer, flags| Item {
            name: &description.name,
            base: program.range_of(variable).start,
            range,
            base_pointer,
            flags: flags | MapFlags::IMPLICIT | MapFlags::STRUCTURED,
            scattering: None,
        };
        if is_addressed && first_named_byte(construct, &range).is_none() {
            let flags = MapFlags::AS_ADDRESSED | MapFlags::TO | MapFlags::FROM;
            construct.items.push(item(range.clone(), None, flags));
        }
        // Looking up any byte that is mapped attaches the link pointer, whichever name mapped that byte.
        if let Some(pointer) = description.link_pointer {
            let present = device.state()?.table.overlapping(&range).next().map(|mapping| mapping.host.start);
            if let Some(byte) = first_named_byte(construct, &range).or(present) {
                let pointer = Some(program.range_of(pointer).start);
                construct.items.push(item(byte..byte, pointer, MapFlags::AS_HOLDER));
            }
        }
    }
    Ok(())
}

/// A byte of `variable` that one of the construct's items maps.
fn first_named_byte(construct: &Construct, variable: &Range<u64>) -> Option<u64> {
    let mut starts = construct.items.iter().filter(|item| item.is_mapped()).map(|item| item.range.start);
    starts.find(|start| variable.contains(start))
}
