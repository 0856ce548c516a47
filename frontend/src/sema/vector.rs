//! GNU's vectors. One is a record with a field for each lane, and an operator is written out lane by lane.
//!
//! ```c
//! typedef float pair __attribute__((vector_size(8)));
//! a * b     // ({ pair x = a, y = b; (pair){x[0] * y[0], x[1] * y[1]}; })
//! ```
//!
//! So they work on the device too. On the host, LLVM joins the lanes again.

use ferry_diagnostics::Span;

use super::conversion::{after, convert, rounded};
use super::operator::{comma, unary};
use super::types::integer_of_size;
use super::{Checked, Sema};
use crate::ast::*;
use crate::syntax::{self, Infix, Prefix};

const MOST_BYTES: i128 = 256;

fn part(object: Expression, offset: u64, ty: Type) -> Expression {
    Expression {
        span: object.span,
        kind: ExpressionKind::Member { object: Box::new(object), offset, bits: None },
        ty,
    }
}

fn load(object: Expression) -> Expression {
    Expression {
        ty: object.ty.unqualified(),
        span: object.span,
        kind: ExpressionKind::Load(Box::new(object)),
    }
}

impl Sema<'_> {
    pub(super) fn is_vector(&self, ty: &Type) -> bool {
        self.unit.types.as_vector(ty).is_some()
    }

    fn lanes_of(&self, ty: &Type) -> Option<(Type, u64)> {
        self.unit.types.as_vector(ty).map(|(lane, count)| (lane.clone(), count))
    }

    fn bytes_of(&self, ty: &Type) -> u64 {
        self.unit.types.size_of(ty).unwrap_or(0)
    }

    pub(super) fn vector_type(&mut self, lane: &Type, bytes: i128, span: Span) -> Checked<Type> {
        let size = self.bytes_of(lane);
        if !lane.is_real() || lane.as_integer() == Some(Integer::Bool) {
            return self.error("invalid-type", span, format!("there are no vectors of {}", self.quote(lane)));
        }
        if bytes < size.into() || bytes.count_ones() != 1 {
            let message = format!("a vector's size must be {size} times a power of two, not {bytes}");
            return self.error("invalid-type", span, message);
        }
        if size > 8 || bytes > MOST_BYTES {
            return self.refuse(span, format!("lanes of over 8 bytes, and vectors of over {MOST_BYTES}"));
        }
        self.unit.is_tuned_for_gcc = true;
        let bytes = bytes as u64;
        Ok(self.vector_of(&lane.unqualified(), bytes / size, bytes).qualified(lane.qualifiers))
    }

    /// What a typedef with `aligned` makes of a vector, for reaching one at any address.
    pub(super) fn loosely_aligned(&mut self, vector: &Type, align: u64) -> Type {
        match self.lanes_of(vector) {
            Some((lane, count)) => self.vector_of(&lane, count, align).qualified(vector.qualifiers),
            None => vector.clone(),
        }
    }

    fn vector_of(&mut self, lane: &Type, count: u64, align: u64) -> Type {
        let (types, size) = (&self.unit.types, self.bytes_of(lane));
        let mut known = self.vectors.iter().map(|id| Type::from(TypeKind::Record(*id)));
        if let Some(ty) =
            known.find(|it| types.as_vector(it) == Some((lane, count)) && types.align_of(it) == align)
        {
            return ty;
        }
        let field = |index: u64| Field {
            name: Some(format!("[{index}]").into()),
            ty: lane.clone(),
            offset: index * size,
            bits: None,
        };
        let fields = (0..count).map(field).collect();
        let layout = Some(RecordLayout { fields, passed_bit_fields: Vec::new(), size: count * size, align });
        let tag = Some(format!("vector({count}) {}", types.spell(lane)).into());
        let id = self.unit.types.records.push(Record { tag, is_union: false, is_vector: true, layout });
        self.vectors.push(id);
        TypeKind::Record(id).into()
    }

    /// Whether two vectors convert without a cast. A comparison's result suits any integers of its width.
    pub(super) fn have_like_lanes(&self, a: &Type, b: &Type) -> bool {
        self.lanes_of(a).zip(self.lanes_of(b)).is_some_and(|((a, count), (b, other_count))| {
            count == other_count && a.is_integer() == b.is_integer() && self.bytes_of(&a) == self.bytes_of(&b)
        })
    }

    /// Whether a cast keeps the bits.
    pub(super) fn can_reinterpret(&self, from: &Type, to: &Type) -> bool {
        let types = [from, to];
        self.bytes_of(from) == self.bytes_of(to)
            && types.iter().any(|it| self.is_vector(it))
            && types.iter().all(|it| self.is_vector(it) || it.is_integer())
    }

    pub(super) fn reinterpret(&mut self, value: Expression, to: &Type) -> Expression {
        let (span, to) = (value.span, to.unqualified());
        // Either type may be the more strictly aligned, so the bits go through a variable that suits both.
        let holder = if self.is_vector(&to) { to.clone() } else { value.ty.clone() };
        let variable = self.hidden_variable("vector", holder.clone(), span);
        let align = &mut self.unit.variables[variable].align;
        *align = self.unit.types.align_of(&value.ty).max(self.unit.types.align_of(&to));
        let literal = Expression {
            kind: ExpressionKind::CompoundLiteral(variable, Initializer::of(value)),
            ty: holder,
            span,
        };
        load(if self.is_vector(&to) { literal } else { part(literal, 0, to) })
    }

    /// What a subscript applies to.
    pub(super) fn lanes_as_array(&self, object: Expression) -> Expression {
        let Some((lane, count)) = self.lanes_of(&object.ty) else { return object };
        let array = lane.qualified(object.ty.qualifiers).array_of(Length::Fixed(count));
        part(object, 0, array)
    }

    /// The value of each lane, once `statements` have run. A scalar is repeated.
    fn split(
        &mut self,
        value: Expression,
        vector: &Type,
        statements: &mut Vec<Statement>,
    ) -> Vec<Expression> {
        let Some((lane, count)) = self.lanes_of(vector) else { return Vec::new() };
        let Some((lane, _)) = self.lanes_of(&value.ty) else {
            return vec![self.reusable(rounded(convert(value, &lane)), statements); count as usize];
        };
        let (span, size) = (value.span, self.bytes_of(&lane));
        let (variable, declaration) = self.temporary("vector", value);
        statements.push(declaration);
        (0..count)
            .map(|index| load(part(self.variable(variable, span), index * size, lane.clone())))
            .collect()
    }

    fn join(
        &mut self,
        lanes: Vec<Expression>,
        lane: &Type,
        statements: Vec<Statement>,
        span: Span,
    ) -> Expression {
        let (count, size) = (lanes.len() as u64, self.bytes_of(lane));
        let ty = self.vector_of(lane, count, count * size);
        let store =
            |(index, value)| InitialStore { offset: index * size, bits: None, value: convert(value, lane) };
        let initializer = Initializer { zero_fill: false, stores: (0u64..).zip(lanes).map(store).collect() };
        let variable = self.hidden_variable("vector", ty.clone(), span);
        after(
            statements,
            load(Expression { kind: ExpressionKind::CompoundLiteral(variable, initializer), ty, span }),
        )
    }

    pub(super) fn prefix_on_lanes(
        &mut self,
        operator: Prefix,
        value: Expression,
        span: Span,
    ) -> Checked<Expression> {
        let (mut statements, ty) = (Vec::new(), value.ty.clone());
        let lanes = self.split(value, &ty, &mut statements);
        let lane = lanes[0].ty.clone();
        let lanes = lanes
            .into_iter()
            .map(|lane| self.prefix_on_value(operator, lane, span))
            .collect::<Checked<_>>()?;
        Ok(self.join(lanes, &lane, statements, span))
    }

    /// An arithmetic operator or a comparison, of which at least one operand is a vector.
    pub(super) fn infix_on_lanes(
        &mut self,
        operator: Infix,
        left: Expression,
        right: Expression,
        span: Span,
    ) -> Checked<Expression> {
        let (vector, other) = if self.is_vector(&left.ty) {
            (left.ty.clone(), &right.ty)
        } else {
            (right.ty.clone(), &left.ty)
        };
        let lane = self.lanes_of(&vector).map_or(Type::INT, |(lane, _)| lane);
        if !(self.have_like_lanes(&vector, other)
            || other.is_integer()
            || other.is_real() && !lane.is_integer())
        {
            let symbol = match operator {
                Infix::Arithmetic(operator) => operator.symbol(),
                Infix::Compare(comparison) => comparison.symbol(),
                _ => unreachable!("only those two come here"),
            };
            return self.invalid_operands(symbol, &left, &right, span);
        }
        let mut statements = Vec::new();
        let [left, right] = [left, right].map(|operand| self.split(operand, &vector, &mut statements));
        // Of lanes that differ in sign, the unsigned kind wins, except in a shift.
        let is_shift =
            matches!(operator, Infix::Arithmetic(BinaryOperator::ShiftLeft | BinaryOperator::ShiftRight));
        let right_is_unsigned = right[0].ty.as_integer().is_some_and(|it| !it.is_signed());
        let lane = if right_is_unsigned && !is_shift { right[0].ty.clone() } else { left[0].ty.clone() };
        let apply = |(left, right)| {
            let [left, right] = [left, right].map(|operand| convert(operand, &lane));
            match operator {
                Infix::Compare(comparison) => {
                    Ok(unary(UnaryOperator::Negate, self.comparison(comparison, left, right, span)?, span))
                }
                Infix::Arithmetic(operator) => self.arithmetic(operator, left, right, span),
                _ => unreachable!("only those two come here"),
            }
        };
        let lanes = left.into_iter().zip(right).map(apply).collect::<Checked<_>>()?;
        let truths = Type::from(integer_of_size(self.bytes_of(&lane) as u8, true));
        Ok(self.join(
            lanes,
            if matches!(operator, Infix::Compare(_)) { &truths } else { &lane },
            statements,
            span,
        ))
    }

    /// `target op= operand`, or a step.
    pub(super) fn update_lanes(
        &mut self,
        target: Expression,
        operator: BinaryOperator,
        operand: Expression,
        yields_old_value: bool,
        span: Span,
    ) -> Checked<Expression> {
        let (mut statements, ty) = (Vec::new(), target.ty.unqualified());
        let operand = self.reusable(operand, &mut statements);
        let address = self.take_address(target, span)?;
        let address = self.reusable(address, &mut statements);
        let target = self.dereference(address, span)?;
        let old = self.reusable(load(target.clone()), &mut statements);
        let value = self.arithmetic(operator, old.clone(), operand, span)?;
        let value = if value.ty.kind == ty.kind { value } else { self.reinterpret(value, &ty) };
        let kind = ExpressionKind::Assign { target: Box::new(target), value: Box::new(value) };
        let assignment = Expression { kind, ty, span };
        Ok(after(statements, if yields_old_value { comma(assignment, old, span) } else { assignment }))
    }

    /// `__builtin_convertvector`.
    pub(super) fn convert_lanes(
        &mut self,
        value: &syntax::Expression,
        name: &syntax::TypeName,
        span: Span,
    ) -> Checked<Expression> {
        let value = self.value(value)?;
        let (to, mut statements) = self.with_lengths(|sema| sema.type_name(name))?;
        let from = value.ty.clone();
        let Some(((lane, _), _)) =
            self.lanes_of(&to).zip(self.lanes_of(&from)).filter(|((_, a), (_, b))| a == b)
        else {
            return self.error(
                "invalid-builtin",
                span,
                "`__builtin_convertvector` needs two vectors with equally many lanes",
            );
        };
        let lanes = self.split(value, &from, &mut statements);
        Ok(self.join(lanes, &lane, statements, span))
    }

    /// The lanes of one or two vectors, in a row.
    fn split_all(&mut self, vectors: Vec<Expression>, statements: &mut Vec<Statement>) -> Vec<Expression> {
        let split = |vector: Expression| {
            let ty = vector.ty.clone();
            self.split(vector, &ty, statements)
        };
        vectors.into_iter().flat_map(split).collect()
    }

    /// `__builtin_shuffle`: each lane of the last argument picks one of the others' lanes, modulo their number.
    pub(super) fn shuffle(&mut self, mut vectors: Vec<Expression>, span: Span) -> Checked<Expression> {
        let fits = |mask: &Expression| {
            let Some((index, count)) = self.lanes_of(&mask.ty) else { return false };
            let is_source = |it: &Expression| {
                self.lanes_of(&it.ty).is_some_and(|(_, own)| own == count)
                    && self.have_like_lanes(&it.ty, &vectors[0].ty)
            };
            index.is_integer()
                && [2, 3].contains(&vectors.len())
                && vectors[..vectors.len() - 1].iter().all(is_source)
        };
        if !vectors.last().is_some_and(fits) {
            let message = "`__builtin_shuffle` needs one or two like vectors, and one with as many integers";
            return self.error("invalid-builtin", span, message);
        }
        let (mask, mut statements) = (vectors.split_off(vectors.len() - 1), Vec::new());
        let sources = self.split_all(vectors, &mut statements);
        let indices = self.split_all(mask, &mut statements);
        let (lane, last) =
            (sources[0].ty.clone(), Expression::integer(sources.len() as i128 - 1, Integer::Long, span));
        let table = self.join(sources, &lane, Vec::new(), span);
        let (table, declaration) = self.temporary("vector", table);
        statements.push(declaration);
        let first = self.read(self.lanes_as_array(self.variable(table, span)))?;
        let lanes = self.each(indices, |sema, index| {
            let index = sema.arithmetic(BinaryOperator::And, index, last.clone(), span)?;
            let address = sema.arithmetic(BinaryOperator::Add, first.clone(), index, span)?;
            sema.dereference(address, span).map(load)
        })?;
        Ok(self.join(lanes, &lane, statements, span))
    }

    /// `__builtin_shufflevector`: constants pick among the lanes of two vectors, and -1 picks any.
    pub(super) fn shuffle_by_constants(
        &mut self,
        arguments: &[syntax::Expression],
        span: Span,
    ) -> Checked<Expression> {
        let (vectors, indices) = arguments.split_at(arguments.len().min(2));
        let (vectors, mut statements) = (self.each(vectors, Self::value)?, Vec::new());
        let indices = self.each(indices, |sema, it| sema.integer_constant(it, "the number of a lane"))?;
        let lane_of = |at: usize| Some(self.lanes_of(&vectors.get(at)?.ty)?.0);
        let lane = lane_of(0).filter(|it| Some(it) == lane_of(1).as_ref() && indices.len().is_power_of_two());
        let sources = self.split_all(vectors, &mut statements);
        let picked =
            |&index: &i128| sources.get(usize::try_from(if index == -1 { 0 } else { index }).ok()?).cloned();
        let Some((lane, lanes)) = lane.zip(indices.iter().map(picked).collect::<Option<Vec<_>>>()) else {
            let message = "`__builtin_shufflevector` needs two vectors with lanes of one type, and 1, 2, 4 or so on of their lanes' numbers";
            return self.error("invalid-builtin", span, message);
        };
        self.vector_type(&lane, lanes.len() as i128 * i128::from(self.bytes_of(&lane)), span)?;
        Ok(self.join(lanes, &lane, statements, span))
    }

    /// Refuses to pass a vector that other compilers may put where ferry does not, such as in an AVX register, unless
    /// the function is this file's own.
    pub(super) fn require_known_passing(
        &mut self,
        function: Option<FunctionId>,
        ty: &Type,
        arguments: &[Expression],
        span: Span,
    ) -> Checked<()> {
        let is_own = function.is_some_and(|id| self.unit.functions[id].linkage == Linkage::Internal);
        let Some(ty) = ty.as_function().filter(|_| !is_own && !self.vectors.is_empty()) else {
            return Ok(());
        };
        let passed = ty.parameters.iter().flatten().chain(arguments.iter().map(|it| &it.ty));
        match passed.chain([&ty.result]).find(|it| self.bytes_of(it) <= 64 && self.holds_odd_vector(it)) {
            Some(ty) => self.refuse(
                span,
                format!("passing {} by value, except to or from a `static` function", self.quote(ty)),
            ),
            None => Ok(()),
        }
    }

    fn holds_odd_vector(&self, ty: &Type) -> bool {
        let ty = ty.innermost_element();
        match self.lanes_of(ty) {
            Some((lane, count)) => ![8, 16].contains(&self.bytes_of(ty)) || count == 1 && !lane.is_integer(),
            None => self.fields_of(ty).iter().any(|field| self.holds_odd_vector(&field.ty)),
        }
    }
}
