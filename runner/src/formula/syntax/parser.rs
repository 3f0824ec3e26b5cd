//! Builds the syntax tree from tokens, by precedence climbing.

use super::lexer::{FormulaToken, Lexeme, tokenize};
use super::operators::{Infix, Precedence, REDUCERS, Reducer};
use super::tree::{
    Expr, ExprKind, Formula, FormulaStatement, Identifier, IndexDeclaration, LeftSide, StatedRange,
};
use crate::document::{Span, SpannedError};

/// Every later pass recurses over the tree, so its depth is bounded here.
const MAX_DEPTH: usize = 200;
/// What an `argmax` adds to the depth. It evaluates its term twice, so few may be nested.
const ARG_EXTREME_DEPTH: usize = MAX_DEPTH / 5;
/// The most indices that one pair of brackets may introduce.
const MAX_INDICES: usize = 8;

/// Parses a list of statements. `locate` turns spans of `text` into spans of the document.
pub fn parse_formula(text: &str, locate: &dyn Fn(Span) -> Span) -> Result<Formula, SpannedError> {
    let mut parser = FormulaParser::new(text, locate)?;
    let mut statements = Vec::new();
    parser.skip_line_ends();
    while parser.peek() != FormulaToken::End {
        statements.push(parser.statement()?);
        if !matches!(parser.peek(), FormulaToken::LineEnd | FormulaToken::End) {
            return Err(parser.expected("an operator or the end of the line"));
        }
        parser.skip_line_ends();
    }
    Ok(Formula { statements })
}

/// Parses one expression. `locate` turns spans of `text` into spans of the document.
pub fn parse_expression(text: &str, locate: &dyn Fn(Span) -> Span) -> Result<Expr, SpannedError> {
    let mut parser = FormulaParser::new(text, locate)?;
    // With no statements to part, a line may end anywhere.
    parser
        .lexemes
        .retain(|it| it.token != FormulaToken::LineEnd);
    let expression = parser.expression()?;
    if parser.peek() != FormulaToken::End {
        return Err(parser.expected("an operator"));
    }
    Ok(expression)
}

struct FormulaParser<'a> {
    lexemes: Vec<Lexeme<'a>>,
    /// The position of the next token.
    next: usize,
    /// How many expressions are being parsed, one inside another.
    nesting: usize,
}

/// Reading tokens.
impl<'a> FormulaParser<'a> {
    fn new(text: &'a str, locate: &dyn Fn(Span) -> Span) -> Result<Self, SpannedError> {
        Ok(Self {
            lexemes: tokenize(text, locate)?,
            next: 0,
            nesting: 0,
        })
    }

    fn peek(&self) -> FormulaToken<'a> {
        self.lexemes[self.next].token
    }

    fn peek_span(&self) -> Span {
        self.lexemes[self.next].span.clone()
    }

    /// Takes the next token if it is `token`, and says whether it was.
    fn eat(&mut self, token: FormulaToken) -> bool {
        let is_next = self.peek() == token;
        if is_next {
            self.next += 1;
        }
        is_next
    }

    fn eat_symbol(&mut self, symbol: &'static str) -> bool {
        self.eat(FormulaToken::Symbol(symbol))
    }

    fn skip_line_ends(&mut self) {
        while self.eat(FormulaToken::LineEnd) {}
    }

    fn require(&mut self, symbol: &'static str) -> Result<(), SpannedError> {
        if !self.eat_symbol(symbol) {
            return Err(self.expected(&format!("`{symbol}`")));
        }
        Ok(())
    }

    /// Takes a name. `what` says in the error what it would have been.
    fn identifier(&mut self, what: &str) -> Result<Identifier, SpannedError> {
        let FormulaToken::Word(text) = self.peek() else {
            return Err(self.expected(what));
        };
        let identifier = Identifier {
            text: text.into(),
            span: self.peek_span(),
        };
        self.next += 1;
        Ok(identifier)
    }

    /// The error that the next token is not `what` should be there.
    fn expected(&self, what: &str) -> SpannedError {
        let found = match self.peek() {
            FormulaToken::Number(value) => format!("`{value}`"),
            FormulaToken::Word(text) | FormulaToken::Symbol(text) => format!("`{text}`"),
            FormulaToken::LineEnd | FormulaToken::End => "the end of the line".into(),
        };
        let error = SpannedError::new(self.peek_span(), format!("expected {what}, found {found}"));
        match self.peek() {
            FormulaToken::Word("if" | "then" | "else") => {
                error.help("a conditional is `condition ? a : b`")
            }
            FormulaToken::Word("and" | "or") => error.help("join conditions with `&&` and `||`"),
            _ => error,
        }
    }
}

/// The grammar.
impl FormulaParser<'_> {
    fn statement(&mut self) -> Result<FormulaStatement, SpannedError> {
        let target = self.identifier("a name to define")?;
        let mut items = Vec::new();
        if self.eat_symbol("[") {
            items = self.list("]", Self::bracket_item)?;
        }

        let left_side = if self.eat_symbol("+=") {
            let subscripts = into_subscripts(items)?;
            LeftSide::Scatter { subscripts }
        } else {
            self.require("=")?;
            let indices = into_indices(items)?;
            LeftSide::Define { indices }
        };
        Ok(FormulaStatement {
            target,
            left_side,
            value: self.expression()?,
        })
    }

    fn expression(&mut self) -> Result<Expr, SpannedError> {
        self.expression_from(Precedence::LOOSEST)
    }

    /// An expression that ends at the first operator that is looser than `loosest`.
    fn expression_from(&mut self, loosest: Precedence) -> Result<Expr, SpannedError> {
        self.nesting += 1;
        if self.nesting > MAX_DEPTH {
            return Err(too_deep(self.peek_span()));
        }

        let start = self.peek_span().start;
        let mut left = self.operand()?;
        let mut follows_comparison = false;
        while let FormulaToken::Symbol(symbol) = self.peek()
            && let Some(infix) = Infix::of(symbol)
            && infix.precedence() >= loosest
        {
            let is_comparison = infix.precedence() == Precedence::Comparison;
            if is_comparison && follows_comparison {
                let error = SpannedError::new(self.peek_span(), "comparisons do not chain");
                return Err(error.help("write `a < b && b < c`"));
            }
            follows_comparison = is_comparison;

            self.next += 1;
            let kind = self.after_infix(infix, Box::new(left))?;
            left = self.finish(start, kind)?;
        }

        self.nesting -= 1;
        Ok(left)
    }

    /// The rest of an expression whose `left` operand and operator have been read.
    fn after_infix(&mut self, infix: Infix, left: Box<Expr>) -> Result<ExprKind, SpannedError> {
        let right_operand = |parser: &mut Self| {
            let loosest = infix.precedence().of_right_operand();
            parser.expression_from(loosest).map(Box::new)
        };
        Ok(match infix {
            Infix::Conditional => {
                let then = Box::new(self.expression()?);
                self.require(":")?;
                ExprKind::Conditional {
                    condition: left,
                    then,
                    otherwise: right_operand(self)?,
                }
            }
            Infix::Or => ExprKind::Or {
                left,
                right: right_operand(self)?,
            },
            Infix::And => ExprKind::And {
                left,
                right: right_operand(self)?,
            },
            Infix::Binary(op, _) => ExprKind::Binary {
                op,
                left,
                right: right_operand(self)?,
            },
        })
    }

    fn operand(&mut self) -> Result<Expr, SpannedError> {
        match self.peek() {
            FormulaToken::Number(value) => {
                let number = Expr::number(value, self.peek_span());
                self.next += 1;
                Ok(number)
            }
            FormulaToken::Symbol("-") => self.prefixed(ExprKind::Negate),
            FormulaToken::Symbol("!") => self.prefixed(ExprKind::Not),
            FormulaToken::Symbol("(") => self.parenthesised(),
            FormulaToken::Word("if") => Err(self.expected("a value")),
            _ => self.named_operand(),
        }
    }

    /// A unary operator and its operand.
    fn prefixed(&mut self, kind: fn(Box<Expr>) -> ExprKind) -> Result<Expr, SpannedError> {
        let start = self.peek_span().start;
        self.next += 1;
        let operand = self.expression_from(Precedence::Unary)?;
        self.finish(start, kind(Box::new(operand)))
    }

    fn parenthesised(&mut self) -> Result<Expr, SpannedError> {
        self.require("(")?;
        let inner = self.expression()?;
        self.require(")")?;
        Ok(inner)
    }

    /// An operand that starts with a name: a call, a reduction, an element, or the name alone.
    fn named_operand(&mut self) -> Result<Expr, SpannedError> {
        let name = self.identifier("a value")?;
        let start = name.span.start;

        let kind = if self.eat_symbol("(") {
            ExprKind::Call {
                function: name,
                arguments: self.list(")", Self::expression)?,
            }
        } else if self.eat_symbol("[") {
            let items = self.list("]", Self::bracket_item)?;
            // Only the `(` marks a reduction, which leaves `sum` and `mean` free to name arrays.
            if self.peek() == FormulaToken::Symbol("(") {
                self.reduction(&name, into_indices(items)?)?
            } else {
                ExprKind::Element {
                    array: name,
                    subscripts: into_subscripts(items)?,
                }
            }
        } else {
            ExprKind::Name(name)
        };
        self.finish(start, kind)
    }

    /// The rest of a reduction whose name and indices have been read.
    fn reduction(
        &mut self,
        name: &Identifier,
        indices: Vec<IndexDeclaration>,
    ) -> Result<ExprKind, SpannedError> {
        Ok(match find_reducer(name)? {
            Reducer::Reduce(op) => ExprKind::Reduce {
                op,
                indices,
                term: Box::new(self.parenthesised()?),
            },
            Reducer::Mean => ExprKind::Mean {
                indices,
                term: Box::new(self.parenthesised()?),
            },
            Reducer::ArgExtreme(op) => ExprKind::ArgExtreme {
                op,
                index: only_index(name, indices)?,
                term: Box::new(self.parenthesised()?),
            },
            Reducer::Sort(op) => ExprKind::Sort {
                op,
                index: only_index(name, indices)?,
                term: Box::new(self.parenthesised()?),
                rank: Box::new(self.sort_rank(name)?),
            },
        })
    }

    /// The `[rank]` after the sort that is called `name`.
    fn sort_rank(&mut self, name: &Identifier) -> Result<Expr, SpannedError> {
        if let Err(error) = self.require("[") {
            return Err(error.help(format!("say which place: `{}[j](x[j])[i]`", name.text)));
        }
        let rank = self.expression()?;
        self.require("]")?;
        Ok(rank)
    }

    fn bracket_item(&mut self) -> Result<BracketItem, SpannedError> {
        let expr = self.expression()?;
        if !self.eat(FormulaToken::Word("in")) {
            return Ok(BracketItem { expr, range: None });
        }
        let start = self.expression()?;
        self.require("..")?;
        let end = self.expression()?;
        let range = Some(StatedRange { start, end });
        Ok(BracketItem { expr, range })
    }

    /// One or more items with commas between them, and the bracket that closes them.
    fn list<T>(
        &mut self,
        closing_bracket: &'static str,
        item: fn(&mut Self) -> Result<T, SpannedError>,
    ) -> Result<Vec<T>, SpannedError> {
        let mut items = vec![item(self)?];
        while self.eat_symbol(",") {
            items.push(item(self)?);
        }
        self.require(closing_bracket)?;
        Ok(items)
    }

    /// Makes an expression that runs from `start` to the last token read, unless it is too deep.
    fn finish(&self, start: usize, kind: ExprKind) -> Result<Expr, SpannedError> {
        let span = start..self.lexemes[self.next - 1].span.end;

        let deepest_child = kind.children().iter().map(|child| child.depth).max();
        let own_depth = match kind {
            ExprKind::ArgExtreme { .. } => ARG_EXTREME_DEPTH,
            _ => 1,
        };
        let depth = deepest_child.unwrap_or(0) + kind.bound_indices().len() + own_depth;
        if depth > MAX_DEPTH {
            return Err(too_deep(span));
        }
        Ok(Expr { kind, span, depth })
    }
}

/// An item between square brackets, before it is known whether it is a subscript or an index.
struct BracketItem {
    expr: Expr,
    range: Option<StatedRange>,
}

fn into_indices(items: Vec<BracketItem>) -> Result<Vec<IndexDeclaration>, SpannedError> {
    let mut indices: Vec<IndexDeclaration> = Vec::new();
    for BracketItem { expr, range } in items {
        let ExprKind::Name(name) = expr.kind else {
            let help =
                "write `i`, or `i in 0..n`; only a scatter, with `+=`, computes its subscripts";
            return Err(SpannedError::new(expr.span, "expected an index's name").help(help));
        };
        if indices.iter().any(|index| index.name.text == name.text) {
            let message = format!("the index `{}` is listed twice", name.text);
            return Err(SpannedError::new(expr.span, message));
        }
        if indices.len() == MAX_INDICES {
            let message = format!("at most {MAX_INDICES} indices can be listed");
            return Err(SpannedError::new(expr.span, message));
        }
        indices.push(IndexDeclaration { name, range });
    }
    Ok(indices)
}

fn into_subscripts(items: Vec<BracketItem>) -> Result<Vec<Expr>, SpannedError> {
    let mut subscripts = Vec::new();
    for BracketItem { expr, range } in items {
        if range.is_some() {
            let help = "state it where the index is introduced: left of `=`, or in `sum[...]`";
            let error = SpannedError::new(expr.span, "a subscript cannot state a range");
            return Err(error.help(help));
        }
        subscripts.push(expr);
    }
    Ok(subscripts)
}

fn find_reducer(name: &Identifier) -> Result<Reducer, SpannedError> {
    for (known, reducer) in REDUCERS {
        if known == name.text {
            return Ok(reducer);
        }
    }
    let known = REDUCERS.map(|(known, _)| known);
    let span = name.span.clone();
    Err(SpannedError::unknown(span, "reduction", &name.text, known))
}

fn only_index(
    reduction: &Identifier,
    mut indices: Vec<IndexDeclaration>,
) -> Result<Box<IndexDeclaration>, SpannedError> {
    if indices.len() != 1 {
        let message = format!("`{}` runs over one index", reduction.text);
        return Err(SpannedError::new(reduction.span.clone(), message));
    }
    Ok(Box::new(indices.remove(0)))
}

fn too_deep(span: Span) -> SpannedError {
    let message = format!("this expression is nested more than {MAX_DEPTH} deep");
    SpannedError::new(span, message).help("give parts of it names of their own")
}
