//! Gives mappings the types that the page needs to show their bytes as values, under the source's own indices.

use std::collections::HashMap;

use ferry_abi::record::{ListItem, MappingState, Step};
use ferry_frontend::ast::{Float, RecordId, Type, TypeKind, Types};
use serde::Serialize;

use crate::names::NameResolver;

/// A type, as far as it says which bytes are which value. It names other shapes by their indices, which are lower.
#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Shape {
    Signed {
        bytes: u64,
    },
    Unsigned {
        bytes: u64,
    },
    Float {
        bytes: u64,
    },
    Pointer {
        bytes: u64,
    },
    Bytes {
        bytes: u64,
    },
    /// One without a size has no bounds. A flat one stands for rows whose length only the run knows.
    Array {
        bytes: Option<u64>,
        element: usize,
        is_flat: bool,
    },
    /// Each field has its designator, its offset and its shape.
    Record {
        bytes: u64,
        fields: Vec<(String, u64, usize)>,
    },
}

#[derive(Clone, Default, Serialize)]
pub struct MappingType {
    /// A block has that of the first pointer through which a kernel gets it, also in the steps before that.
    name: String,
    /// What [`MappingState::start`] counts from.
    shape: Option<usize>,
    /// The spelling and the size of the elements, unless the mapping only spans some members.
    element: Option<(String, u64)>,
}

pub struct Typer<'a> {
    names: &'a NameResolver<'a>,
    block_names: HashMap<u64, &'a ListItem>,
    known: HashMap<(&'a ListItem, &'a Option<String>, bool), MappingType>,
    records: HashMap<(*const Types, RecordId), usize>,
    pub shapes: Vec<Shape>,
}

impl<'a> Typer<'a> {
    pub fn new(steps: &'a [Step], names: &'a NameResolver<'a>) -> Self {
        let named = steps.iter().flat_map(|step| &step.mappings).filter(|it| !it.item.text.is_empty());
        let block_names = named.filter_map(|it| Some((it.block?, &it.item))).collect();
        Self { names, block_names, known: HashMap::new(), records: HashMap::new(), shapes: Vec::new() }
    }

    pub fn type_of(&mut self, mapping: &'a MappingState) -> MappingType {
        let item = mapping.block.and_then(|it| self.block_names.get(&it).copied()).unwrap_or(&mapping.item);
        let key = (item, &mapping.member, mapping.is_room);
        if let Some(known) = self.known.get(&key) {
            return known.clone();
        }
        let mut typed = MappingType { name: item.text.clone(), ..MappingType::default() };
        if let Some(anchor) = self.names.anchor(item, mapping) {
            let types = anchor.types;
            typed.shape = match anchor.is_pointed_to {
                true => self.array(anchor.ty, None, types),
                false => self.shape(anchor.ty, types),
            };
            let size = |ty| types.size_of(ty).filter(|bytes| *bytes > 0);
            typed.element = anchor.element.and_then(|ty| Some((types.spell(&ty.unqualified()), size(ty)?)));
        }
        self.known.insert(key, typed.clone());
        typed
    }

    fn add(&mut self, shape: Shape) -> usize {
        self.shapes.push(shape);
        self.shapes.len() - 1
    }

    fn array(&mut self, element: &Type, bytes: Option<u64>, types: &Types) -> Option<usize> {
        let is_flat = types.size_of(element).is_none();
        let element = if is_flat { element.innermost_element() } else { element };
        types.size_of(element).filter(|stride| *stride > 0 && !element.is_void())?;
        let element = self.shape(element, types)?;
        Some(self.add(Shape::Array { bytes, element, is_flat }))
    }

    fn shape(&mut self, ty: &Type, types: &Types) -> Option<usize> {
        let size = types.size_of(ty);
        if let TypeKind::Array(element, _) = &ty.kind {
            return self.array(element, size, types);
        }
        let bytes = size?;
        let shape = match &ty.kind {
            TypeKind::Integer(integer) if integer.is_signed() => Shape::Signed { bytes },
            TypeKind::Integer(_) => Shape::Unsigned { bytes },
            TypeKind::Float(Float::Float | Float::Double) => Shape::Float { bytes },
            TypeKind::Pointer(_) => Shape::Pointer { bytes },
            TypeKind::Complex(part) => {
                let part = self.shape(&(*part).into(), types)?;
                Shape::Record {
                    bytes,
                    fields: vec![(".re".into(), 0, part), (".im".into(), bytes / 2, part)],
                }
            }
            TypeKind::Record(id) => return Some(self.record(*id, bytes, types)),
            _ => Shape::Bytes { bytes },
        };
        Some(self.add(shape))
    }

    fn record(&mut self, id: RecordId, bytes: u64, types: &Types) -> usize {
        if let Some(known) = self.records.get(&(std::ptr::from_ref(types), id)) {
            return *known;
        }
        let fields = types.records[id].layout.iter().flat_map(|layout| &layout.fields);
        let fields = fields.filter(|field| field.bits.is_none()).filter_map(|field| {
            let designator = field.name.as_ref().map_or(String::new(), |name| format!(".{name}"));
            Some((designator, field.offset, self.shape(&field.ty, types)?))
        });
        let fields = fields.collect();
        let index = self.add(Shape::Record { bytes, fields });
        self.records.insert((std::ptr::from_ref(types), id), index);
        index
    }
}
