//! The steps of a run, with their places in the source and the types of their mappings.

use ferry_abi::check::Site;
use ferry_abi::record::{MappingState, Step};
use ferry_diagnostics::Sources;
use ferry_middle::check::SiteTable;
use serde::Serialize;

use crate::names::NameResolver;
use crate::source::Located;
use crate::values::{MappingType, Shape, Typer};

#[derive(Serialize)]
pub struct ShownStep<'a> {
    #[serde(flatten)]
    step: &'a Step,
    /// The directive or the call, if that is known.
    place: Option<Located>,
    /// The last line of the directive's region, if it has one.
    last_line: Option<u32>,
    /// One for each mapping.
    details: Vec<MappingDetails>,
}

#[derive(Serialize)]
struct MappingDetails {
    #[serde(flatten)]
    ty: MappingType,
    /// Each with whether the code there only passes an address to a library.
    written_at: Vec<(Located, bool)>,
}

/// `sites` are those of the probes in host code.
pub fn describe<'a>(
    steps: &'a [Step],
    names: &'a NameResolver<'a>,
    sites: &SiteTable,
    sources: &Sources,
) -> (Vec<ShownStep<'a>>, Vec<Shape>) {
    let mut typer = Typer::new(steps, names);
    let locate = |site: Site| Some(Located::of(sites.get(site)?.span, sources));
    let mut details = |mapping: &'a MappingState| {
        let writes =
            mapping.host_writes.iter().filter_map(|write| Some((locate(write.site)?, write.is_indirect)));
        let mut written_at = Vec::from_iter(writes);
        written_at.sort();
        written_at.dedup_by(|(place, _), (earlier, _)| place == earlier);
        MappingDetails { ty: typer.type_of(mapping), written_at }
    };
    let describe = |step: &'a Step| ShownStep {
        step,
        place: match &step.directive {
            Some(directive) => Some(Located::at(directive)),
            None => step.call.and_then(locate),
        },
        last_line: step.directive.as_ref().and_then(|directive| names.last_line(directive)),
        details: step.mappings.iter().map(&mut details).collect(),
    };
    let steps = steps.iter().map(describe).collect();
    (steps, typer.shapes)
}
