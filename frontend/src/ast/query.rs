//! Small constructors and questions, for semantic analysis and the tree's readers alike.

use std::sync::Arc;

use ferry_diagnostics::Span;

use super::*;

impl Type {
    pub const VOID: Self = Self::plain(TypeKind::Void);
    pub const CHAR: Self = Self::plain(TypeKind::Integer(Integer::Char));
    pub const INT: Self = Self::plain(TypeKind::Integer(Integer::Int));
    pub const LONG: Self = Self::plain(TypeKind::Integer(Integer::Long));
    pub const SIZE: Self = Self::plain(TypeKind::Integer(Integer::UnsignedLong));
    pub const DOUBLE: Self = Self::plain(TypeKind::Float(Float::Double));

    const fn plain(kind: TypeKind) -> Self {
        Self { kind, qualifiers: Qualifiers::NONE }
    }

    pub fn pointer_to(self) -> Self {
        TypeKind::Pointer(Arc::new(self)).into()
    }

    pub fn array_of(self, length: Length) -> Self {
        TypeKind::Array(Arc::new(self), length).into()
    }

    pub fn unqualified(&self) -> Self {
        self.kind.clone().into()
    }

    /// Adds qualifiers; those of an array go to its elements.
    pub fn qualified(self, more: Qualifiers) -> Self {
        match &self.kind {
            _ if more == Qualifiers::NONE => self,
            TypeKind::Array(element, length) => Type::clone(element).qualified(more).array_of(*length),
            TypeKind::Function(_) => self,
            _ => Self { qualifiers: self.qualifiers.union(more), ..self },
        }
    }

    pub fn pointee(&self) -> Option<&Type> {
        match &self.kind {
            TypeKind::Pointer(pointee) => Some(pointee),
            _ => None,
        }
    }

    /// What is left after taking away every array dimension.
    pub fn innermost_element(&self) -> &Type {
        match &self.kind {
            TypeKind::Array(element, _) => element.innermost_element(),
            _ => self,
        }
    }

    pub fn as_integer(&self) -> Option<Integer> {
        match self.kind {
            TypeKind::Integer(integer) => Some(integer),
            _ => None,
        }
    }

    pub fn as_function(&self) -> Option<&Arc<FunctionType>> {
        match &self.kind {
            TypeKind::Function(function) => Some(function),
            _ => None,
        }
    }

    pub fn is_void(&self) -> bool {
        matches!(self.kind, TypeKind::Void)
    }

    pub fn is_integer(&self) -> bool {
        matches!(self.kind, TypeKind::Integer(_))
    }

    pub fn is_real(&self) -> bool {
        matches!(self.kind, TypeKind::Integer(_) | TypeKind::Float(_))
    }

    pub fn is_half(&self) -> bool {
        self.kind == TypeKind::Float(Float::Float16)
    }

    pub fn is_arithmetic(&self) -> bool {
        self.is_real() || matches!(self.kind, TypeKind::Complex(_))
    }

    pub fn is_pointer(&self) -> bool {
        matches!(self.kind, TypeKind::Pointer(_))
    }

    pub fn is_scalar(&self) -> bool {
        self.is_arithmetic() || self.is_pointer()
    }

    pub fn is_array(&self) -> bool {
        matches!(self.kind, TypeKind::Array(..))
    }

    /// Whether its size is known only at run time.
    pub fn has_variable_size(&self) -> bool {
        match &self.kind {
            TypeKind::Array(element, length) => {
                matches!(length, Length::Variable(_)) || element.has_variable_size()
            }
            _ => false,
        }
    }

    /// Whether it is, or leads to, a variable-length array (C11 6.7.6p3).
    pub fn is_variably_modified(&self) -> bool {
        match &self.kind {
            TypeKind::Array(_, Length::Variable(_)) => true,
            TypeKind::Array(inner, _) | TypeKind::Pointer(inner) => inner.is_variably_modified(),
            TypeKind::Function(function) => function.result.is_variably_modified(),
            _ => false,
        }
    }
}

impl From<Integer> for Type {
    fn from(integer: Integer) -> Self {
        TypeKind::Integer(integer).into()
    }
}

impl From<Float> for Type {
    fn from(float: Float) -> Self {
        TypeKind::Float(float).into()
    }
}

impl Qualifiers {
    pub const NONE: Self = Self {
        is_const: false,
        is_volatile: false,
        is_restrict: false,
        is_atomic: false,
        lowered_align: None,
    };
    pub const CONST: Self = Self { is_const: true, ..Self::NONE };

    pub fn union(self, other: Self) -> Self {
        Self {
            is_const: self.is_const || other.is_const,
            is_volatile: self.is_volatile || other.is_volatile,
            is_restrict: self.is_restrict || other.is_restrict,
            is_atomic: self.is_atomic || other.is_atomic,
            lowered_align: self.lowered_align.into_iter().chain(other.lowered_align).min(),
        }
    }
}

impl Integer {
    /// The bits that represent `value` modulo this type's range.
    pub fn truncate(self, value: i128) -> u128 {
        value as u128 & (u128::MAX >> (128 - 8 * self.size()))
    }

    pub fn holds(self, value: i128) -> bool {
        self.value_of(self.truncate(value)) == value
    }

    /// The number that `bits` stand for. An `unsigned __int128` wraps round.
    pub fn value_of(self, bits: u128) -> i128 {
        let unused = 128 - 8 * self.size();
        if self.is_signed() { (bits << unused) as i128 >> unused } else { bits as i128 }
    }
}

impl Expression {
    pub fn integer(value: i128, ty: Integer, span: Span) -> Self {
        Self { kind: ExpressionKind::Integer(ty.truncate(value)), ty: ty.into(), span }
    }

    /// The value of a folded integer constant.
    pub fn as_integer(&self) -> Option<i128> {
        match self.kind {
            ExpressionKind::Integer(bits) => Some(self.ty.as_integer()?.value_of(bits)),
            _ => None,
        }
    }

    pub fn asks_for_side(&self) -> bool {
        matches!(self.kind, ExpressionKind::Builtin(Builtin::OnDevice, _))
    }

    pub fn without_conversions(&self) -> &Expression {
        match &self.kind {
            ExpressionKind::Convert(inner) => inner.without_conversions(),
            _ => self,
        }
    }

    /// The last pointer object that is followed on the way to this object.
    pub fn base_pointer(&self) -> Option<&Expression> {
        match &self.kind {
            ExpressionKind::Load(pointer) => Some(pointer),
            _ => self.inner_part()?.base_pointer(),
        }
    }

    /// The next expression on the way from this object or address to the variable that it starts from.
    pub fn inner_part(&self) -> Option<&Expression> {
        use ExpressionKind::*;
        match &self.kind {
            Member { object: inner, .. } | Offset { pointer: inner, .. } => Some(inner),
            Dereference(inner) | Convert(inner) | Load(inner) | AddressOf(inner) => Some(inner),
            _ => None,
        }
    }

    /// Whether `test` holds for it or for any expression inside it. Statements are not looked into.
    pub fn contains(&self, test: &impl Fn(&Expression) -> bool) -> bool {
        test(self) || self.operands().into_iter().any(|operand| operand.contains(test))
    }

    /// The expressions directly inside it, apart from those in statements.
    pub fn operands(&self) -> Vec<&Expression> {
        use ExpressionKind::*;
        match &self.kind {
            Variable(_) | Function(_) | String(_) | Integer(_) | Float(_) | SizeOf(_) => Vec::new(),
            Dereference(a) | Member { object: a, .. } | Load(a) | AddressOf(a) | Convert(a) | Unary(_, a) => {
                vec![a]
            }
            Complex(a, b)
            | Binary(_, a, b)
            | Compare(_, a, b)
            | Offset { pointer: a, count: b, .. }
            | Distance(a, b)
            | And(a, b)
            | Or(a, b)
            | Comma(a, b)
            | Assign { target: a, value: b } => vec![a, b],
            Conditional { condition, then, otherwise } => vec![condition, then, otherwise],
            Update(update) => vec![&update.target, &update.operand],
            Call { callee, arguments } => std::iter::once(&**callee).chain(arguments).collect(),
            Builtin(_, arguments) => arguments.iter().collect(),
            CompoundLiteral(_, initializer) => initializer.stores.iter().map(|store| &store.value).collect(),
            Block { value, .. } => value.as_deref().into_iter().collect(),
        }
    }
}

impl BinaryOperator {
    pub fn symbol(self) -> &'static str {
        match self {
            Self::Add => "+",
            Self::Subtract => "-",
            Self::Multiply => "*",
            Self::Divide => "/",
            Self::Remainder => "%",
            Self::And => "&",
            Self::Or => "|",
            Self::Xor => "^",
            Self::ShiftLeft => "<<",
            Self::ShiftRight => ">>",
        }
    }
}

impl Comparison {
    pub fn symbol(self) -> &'static str {
        match self {
            Self::Equal => "==",
            Self::NotEqual => "!=",
            Self::Less => "<",
            Self::LessOrEqual => "<=",
            Self::Greater => ">",
            Self::GreaterOrEqual => ">=",
        }
    }
}

impl TranslationUnit {
    pub fn symbol_of(&self, entity: Static) -> &Name {
        match entity {
            Static::Function(id) => &self.functions[id].symbol,
            Static::Variable(id) => &self.storage_of(id).symbol,
        }
    }

    pub fn linkage_of(&self, entity: Static) -> Linkage {
        match entity {
            Static::Function(id) => self.functions[id].linkage,
            Static::Variable(id) => self.storage_of(id).linkage,
        }
    }

    /// Whether this unit has its body or its storage.
    pub fn defines(&self, entity: Static) -> bool {
        match entity {
            Static::Function(id) => {
                self.functions[id].definition.is_some() && self.functions[id].linkage != Linkage::InlineOnly
            }
            Static::Variable(id) => self.storage_of(id).definition.is_some(),
        }
    }

    pub fn storage_of(&self, id: VariableId) -> &StaticStorage {
        match &self.variables[id].storage {
            Storage::Static(storage) => storage,
            Storage::Automatic => unreachable!("only static variables are asked about"),
        }
    }
}

impl StaticStorage {
    /// The variables whose addresses it holds from the start.
    pub fn addressed_variables(&self) -> impl Iterator<Item = VariableId> {
        self.definition.iter().flatten().filter_map(|piece| match piece.value {
            StaticValue::Address { of: StaticAddress::Variable(id), .. } => Some(id),
            _ => None,
        })
    }
}

impl Initializer {
    /// Gives the whole object one value.
    pub fn of(value: Expression) -> Self {
        Self { zero_fill: false, stores: vec![InitialStore { offset: 0, bits: None, value }] }
    }
}
