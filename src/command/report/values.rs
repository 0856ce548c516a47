//! Gives the steps of a run the types that the page needs to show their bytes as values.

use std::collections::HashMap;

use ferry_abi::record::Step;
use ferry_frontend::ast::{Float, Length, Type, TypeKind, Types};
use serde::Serialize;
use serde_json::{Value, json};

use super::names::Names;

/// The page shows no more of an element than this.
const MOST_FIELDS: usize = 16;

/// One element of a mapping.
#[derive(Serialize)]
pub struct Layout {
    spelling: String,
    bytes: u64,
    fields: Vec<Scalar>,
}

#[derive(Serialize)]
struct Scalar {
    /// From the element, such as `.at[1].x`.
    path: String,
    offset: u64,
    bytes: u64,
    /// `signed`, `unsigned`, `float`, `pointer` or `bytes`.
    kind: &'static str,
}

/// Each mapping gets `layout`, an index into the second list, or null if its type is unknown.
pub fn with_layouts(steps: &[Step], names: &Names) -> (Vec<Value>, Vec<Layout>) {
    let (mut layouts, mut known) = (Vec::new(), HashMap::new());
    let mut described = Vec::new();
    for step in steps {
        let mut value = json!(step);
        for (index, mapping) in step.mappings.iter().enumerate() {
            let key = (&mapping.file, mapping.line, &mapping.name);
            let layout = known.entry(key).or_insert_with(|| {
                let (ty, types) =
                    names.element_type(&mapping.file, mapping.line, &mapping.name, mapping.bytes)?;
                let (bytes, mut fields) = (types.size_of(ty).filter(|bytes| *bytes > 0)?, Vec::new());
                flatten(ty, types, String::new(), 0, &mut fields);
                layouts.push(Layout { spelling: types.spell(&ty.unqualified()), bytes, fields });
                Some(layouts.len() - 1)
            });
            value["mappings"][index]["layout"] = json!(layout);
        }
        described.push(value);
    }
    (described, layouts)
}

fn flatten(ty: &Type, types: &Types, path: String, offset: u64, scalars: &mut Vec<Scalar>) {
    if scalars.len() == MOST_FIELDS {
        return;
    }
    let kind = match &ty.kind {
        TypeKind::Integer(integer) if integer.is_signed() => "signed",
        TypeKind::Integer(_) => "unsigned",
        TypeKind::Float(Float::Float | Float::Double) => "float",
        TypeKind::Pointer(_) => "pointer",
        TypeKind::Complex(part) => {
            let parts = [(".re", 0), (".im", part.size())].into_iter();
            return parts.for_each(|(name, at)| {
                flatten(&(*part).into(), types, path.clone() + name, offset + at, scalars)
            });
        }
        TypeKind::Array(element, Length::Fixed(length)) => {
            let stride = types.size_of(element).unwrap_or(0);
            return (0..(*length).min(MOST_FIELDS as u64)).for_each(|index| {
                flatten(element, types, format!("{path}[{index}]"), offset + index * stride, scalars)
            });
        }
        TypeKind::Record(id) => {
            let fields = types.records[*id].layout.iter().flat_map(|layout| &layout.fields);
            return fields.filter(|field| field.bits.is_none()).for_each(|field| {
                let path = field.name.as_ref().map_or(path.clone(), |name| format!("{path}.{name}"));
                flatten(&field.ty, types, path, offset + field.offset, scalars);
            });
        }
        _ => "bytes",
    };
    scalars.extend(types.size_of(ty).map(|bytes| Scalar { path, offset, bytes, kind }));
}
