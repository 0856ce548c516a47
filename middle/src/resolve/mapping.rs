//! What the clauses of a directive or of a mapper map (5.8.3), and the objects that their items are parts of.

use ferry_abi::call::MapFlags;
use ferry_diagnostics::Span;
use ferry_frontend::ast::{
    self, Expression, ExpressionKind, Leaf, Locator, MapKind, TranslationUnit, VariableId,
};
use rustc_hash::FxHashMap;

use super::Clauses;

pub const TO_FROM: MapFlags = MapFlags::TO.union(MapFlags::FROM);

#[derive(Clone, Copy)]
pub enum Mapping<'d> {
    Item(&'d Locator, MapFlags),
    /// A pointer on the way to an item. A region that follows `p->items` needs that member on the device, and not
    /// only what it points to.
    BasePointer {
        item: &'d Locator,
        pointer: &'d Expression,
    },
}

/// How an object is reached from a variable: `s.p->a` lies in the object past the pointer at `s.p`. Items with the
/// same route are parts of one object, and keep their distances on the device.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Route {
    pub root: VariableId,
    steps: Vec<RouteStep>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum RouteStep {
    Member(u64),
    Follow,
    /// A subscript, told apart from others by where it is written.
    Element(Span),
}

impl Route {
    pub fn to(variable: VariableId) -> Self {
        Self { root: variable, steps: Vec::new() }
    }

    pub fn through(pointer: VariableId) -> Self {
        Self { root: pointer, steps: vec![RouteStep::Follow] }
    }

    /// To what `pointer` points to, or else to `root` itself.
    fn new(root: VariableId, pointer: Option<&Expression>) -> Self {
        let outermost_first = std::iter::successors(pointer, |part| part.inner_part());
        let steps = outermost_first.filter_map(|part| match &part.kind {
            ExpressionKind::Member { offset, .. } => Some(RouteStep::Member(*offset)),
            ExpressionKind::Load(_) => Some(RouteStep::Follow),
            ExpressionKind::Offset { count, .. } => Some(RouteStep::Element(count.span)),
            _ => None,
        });
        let mut steps: Vec<_> = pointer.map(|_| RouteStep::Follow).into_iter().chain(steps).collect();
        steps.reverse();
        Self { root, steps }
    }
}

impl<'d> Mapping<'d> {
    pub fn item(self) -> &'d Locator {
        let (Self::Item(item, _) | Self::BasePointer { item, .. }) = self;
        item
    }

    /// The last pointer that is followed on the way to the mapped bytes.
    pub fn followed_pointer(self) -> Option<&'d Expression> {
        match self {
            Self::Item(item, _) => item.pointer(),
            Self::BasePointer { pointer, .. } => pointer.base_pointer(),
        }
    }

    pub fn route(self) -> Route {
        Route::new(self.item().root, self.followed_pointer())
    }

    pub(super) fn is_result(self) -> bool {
        matches!(self, Self::Item(_, flags) if flags.contains(MapFlags::AS_RESULT))
    }

    /// A constant is never copied back, as its storage may be read-only.
    fn of_item(unit: &TranslationUnit, item: &'d Locator, mut flags: MapFlags) -> Self {
        if item.pointer().is_none() && is_const(&unit.variables[item.root].ty) {
            flags.remove(MapFlags::FROM);
        }
        Self::Item(item, flags)
    }
}

/// All that one directive maps.
#[derive(Default)]
pub struct Mappings<'d> {
    in_order: Vec<Mapping<'d>>,
    routes: FxHashMap<Route, Vec<Mapping<'d>>>,
}

impl<'d> Mappings<'d> {
    fn push(&mut self, mapping: Mapping<'d>) {
        self.in_order.push(mapping);
        self.routes.entry(mapping.route()).or_default().push(mapping);
    }

    pub fn iter(&self) -> impl Iterator<Item = Mapping<'d>> {
        self.in_order.iter().copied()
    }

    pub(super) fn by_route(&self, route: &Route) -> &[Mapping<'d>] {
        self.routes.get(route).map_or(&[], Vec::as_slice)
    }

    /// Whether all that is mapped by a route are sections of one array.
    pub fn are_sections_of_one_array(&self, route: &Route) -> bool {
        let array = |mapping: &Mapping| match mapping {
            Mapping::Item(item, _) if !item.sections.is_empty() => {
                Some(Route::new(item.root, Some(&item.base)))
            }
            _ => None,
        };
        let mut arrays = self.by_route(route).iter().map(array);
        arrays.next().flatten().is_some_and(|first| arrays.all(|other| other.as_ref() == Some(&first)))
    }
}

pub(super) fn mappings<'d>(
    unit: &TranslationUnit,
    directive: &ast::Construct,
    clauses: &Clauses<'d>,
) -> Mappings<'d> {
    let mut mappings = Mappings::default();
    clauses.maps.iter().for_each(|(item, flags)| mappings.push(Mapping::of_item(unit, item, *flags)));
    if directive.leaves[0] != Leaf::Target {
        return mappings;
    }
    // 17.2: what a combined construct reduces into is mapped both ways.
    for (_, item) in &clauses.reductions {
        if clauses.maps.iter().all(|(mapped, _)| mapped.root != item.root) {
            mappings.push(Mapping::of_item(unit, item, TO_FROM | MapFlags::AS_RESULT));
        }
    }
    for (item, _) in &clauses.maps {
        for pointer in std::iter::successors(item.pointer(), |pointer| pointer.base_pointer()) {
            let holder = Mapping::BasePointer { item, pointer };
            // A pointer in the variable itself needs room only among other mapped parts of that variable.
            let is_member = !matches!(pointer.kind, ExpressionKind::Variable(_));
            let is_among_parts = || is_member && !mappings.by_route(&holder.route()).is_empty();
            if pointer.base_pointer().is_some() || is_among_parts() {
                mappings.push(holder);
            }
        }
    }
    mappings
}

/// What a mapper maps for an element of an item that has the flags `outer` (5.8.8).
pub fn mapper_mappings<'d>(
    unit: &TranslationUnit,
    mapper: &'d ast::Mapper,
    outer: MapFlags,
) -> Vec<Mapping<'d>> {
    // Bytes move only in the directions that both name.
    let combined = |own: MapFlags| (own - (TO_FROM - outer)) | (outer - TO_FROM - MapFlags::IMPLICIT);
    let maps = Clauses::of_mapper(mapper).maps.into_iter();
    maps.map(|(item, own)| Mapping::of_item(unit, item, combined(own) | MapFlags::BY_MAPPER)).collect()
}

pub(super) fn map_flags(kind: MapKind) -> MapFlags {
    match kind {
        MapKind::To => MapFlags::TO,
        MapKind::From => MapFlags::FROM,
        MapKind::ToFrom => TO_FROM,
        MapKind::Alloc | MapKind::Release => MapFlags::empty(),
        MapKind::Delete => MapFlags::DELETE,
    }
}

pub fn is_const(ty: &ast::Type) -> bool {
    ty.innermost_element().qualifiers.is_const
}
