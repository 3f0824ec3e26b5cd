//! Tokens to syntax, by precedence climbing.

use super::functions::{Binary, Reduction};
use super::lex::{Token, tokens};
use super::syntax::{Expr, Formula, Index, Kind, Left, Name, Order, Statement, range_ends};
use crate::document::{Span, SpannedError};

/// Every later pass recurses over the tree, so its depth is bounded here.
const MAX_DEPTH: usize = 200;
const MAX_INDICES: usize = 8;
const UNARY_PRECEDENCE: u8 = 7;

type Parsed<T> = Result<T, SpannedError>;

/// `locate` turns offsets in `text` into those that mistakes should carry.
pub fn parse_formula(text: &str, locate: &dyn Fn(Span) -> Span) -> Parsed<Formula> {
    let mut parser = Parser {
        tokens: tokens(text, locate)?,
        at: 0,
        nesting: 0,
    };
    let mut statements = Vec::new();
    while parser.skip_blank_lines() != Token::End {
        statements.push(parser.statement()?);
        if !matches!(parser.peek(), Token::LineEnd | Token::End) {
            return Err(parser.expected("an operator or the end of the line"));
        }
    }
    Ok(Formula { statements })
}

pub fn parse_expression(text: &str, locate: &dyn Fn(Span) -> Span) -> Parsed<Expr> {
    let mut parser = Parser {
        tokens: tokens(text, locate)?,
        at: 0,
        nesting: 0,
    };
    parser.skip_blank_lines();
    let expression = parser.expression(0)?;
    match parser.skip_blank_lines() {
        Token::End => Ok(expression),
        _ => Err(parser.expected("an operator")),
    }
}

fn infix(symbol: &str) -> Option<(u8, Kind)> {
    let binary = |precedence, op| (precedence, Kind::Binary(op));
    Some(match symbol {
        "?" => (1, Kind::Choice),
        "||" => (2, Kind::Or),
        "&&" => (3, Kind::And),
        "==" => binary(4, Binary::Equal),
        "!=" => binary(4, Binary::NotEqual),
        "<" => binary(4, Binary::Less),
        "<=" => binary(4, Binary::LessOrEqual),
        ">" => binary(4, Binary::Greater),
        ">=" => binary(4, Binary::GreaterOrEqual),
        "+" => binary(5, Binary::Add),
        "-" => binary(5, Binary::Subtract),
        "*" => binary(6, Binary::Multiply),
        "/" => binary(6, Binary::Divide),
        "//" => binary(6, Binary::FloorDivide),
        "%" => binary(6, Binary::Modulo),
        "^" => binary(8, Binary::Power),
        _ => return None,
    })
}

fn too_deep(span: Span) -> SpannedError {
    SpannedError::new(
        span,
        format!("this expression is nested more than {MAX_DEPTH} deep"),
    )
    .help("give parts of it names of their own")
}

/// What stands between square brackets, before it is known whether they subscript or declare.
type Bracketed = Vec<(Expr, Option<[Expr; 2]>)>;

fn as_indices(items: Bracketed) -> Parsed<Vec<Index>> {
    let mut indices: Vec<Index> = Vec::new();
    for (item, range) in items {
        let Some(name) = item.as_name() else {
            return Err(
                SpannedError::new(item.span, "expected an index's name").help(
                    "write `i`, or `i in 0..n`; only a scatter, with `+=`, computes its subscripts",
                ),
            );
        };
        if indices.iter().any(|index| index.name.text == name.text) {
            return Err(SpannedError::new(
                item.span.clone(),
                format!("the index `{}` is listed twice", name.text),
            ));
        }
        if indices.len() == MAX_INDICES {
            return Err(SpannedError::new(
                item.span,
                format!("at most {MAX_INDICES} indices can be listed"),
            ));
        }
        indices.push(Index {
            name: name.clone(),
            range,
        });
    }
    Ok(indices)
}

fn as_subscripts(items: Bracketed) -> Parsed<Vec<Expr>> {
    if let Some((item, _)) = items.iter().find(|(_, range)| range.is_some()) {
        return Err(
            SpannedError::new(item.span.clone(), "a subscript cannot state a range")
                .help("state it where the index is introduced: left of `=`, or in `sum[...]`"),
        );
    }
    Ok(items.into_iter().map(|(item, _)| item).collect())
}

struct Parser<'a> {
    tokens: Vec<(Token<'a>, Span)>,
    at: usize,
    nesting: usize,
}

impl<'a> Parser<'a> {
    fn peek(&self) -> Token<'a> {
        self.tokens[self.at].0
    }

    fn span(&self) -> Span {
        self.tokens[self.at].1.clone()
    }

    fn eat(&mut self, token: Token) -> bool {
        let found = self.peek() == token;
        self.at += usize::from(found);
        found
    }

    fn skip_blank_lines(&mut self) -> Token<'a> {
        while self.eat(Token::LineEnd) {}
        self.peek()
    }

    fn require(&mut self, symbol: &'static str) -> Parsed<()> {
        if self.eat(Token::Symbol(symbol)) {
            Ok(())
        } else {
            Err(self.expected(&format!("`{symbol}`")))
        }
    }

    fn expected(&self, what: &str) -> SpannedError {
        let found = match self.peek() {
            Token::Number(value) => format!("`{value}`"),
            Token::Word(text) | Token::Symbol(text) => format!("`{text}`"),
            Token::LineEnd | Token::End => "the end of the line".into(),
        };
        let mistake = SpannedError::new(self.span(), format!("expected {what}, found {found}"));
        match self.peek() {
            Token::Word("if" | "then" | "else") => {
                mistake.help("a conditional is `condition ? a : b`")
            }
            Token::Word("and" | "or") => mistake.help("join conditions with `&&` and `||`"),
            _ => mistake,
        }
    }

    fn node(&self, start: usize, kind: Kind, operands: Vec<Expr>) -> Parsed<Expr> {
        let span = start..self.tokens[self.at - 1].1.end;
        let mut expr = Expr {
            kind,
            operands,
            depth: 0,
            span,
        };
        let ranges = range_ends(expr.bound_indices());
        let below = expr
            .operands
            .iter()
            .chain(ranges)
            .map(|operand| operand.depth)
            .max()
            .unwrap_or(0);
        // An `argmax` evaluates its operand twice, so few may be nested.
        let own = if matches!(expr.kind, Kind::Position(..)) {
            MAX_DEPTH / 5
        } else {
            1
        };
        expr.depth = below + expr.bound_indices().len() + own;
        if expr.depth > MAX_DEPTH {
            Err(too_deep(expr.span))
        } else {
            Ok(expr)
        }
    }

    fn name(&mut self, what: &str) -> Parsed<Name> {
        let Token::Word(text) = self.peek() else {
            return Err(self.expected(what));
        };
        let name = Name {
            text: text.into(),
            span: self.span(),
        };
        self.at += 1;
        Ok(name)
    }

    fn statement(&mut self) -> Parsed<Statement> {
        let target = self.name("a name to define")?;
        let items = if self.eat(Token::Symbol("[")) {
            self.bracketed()?
        } else {
            Vec::new()
        };
        let left = if self.eat(Token::Symbol("+=")) {
            Left::Scatter(as_subscripts(items)?)
        } else {
            self.require("=")?;
            Left::Define(as_indices(items)?)
        };
        Ok(Statement {
            target,
            left,
            value: self.expression(0)?,
        })
    }

    fn expression(&mut self, least_precedence: u8) -> Parsed<Expr> {
        self.nesting += 1;
        if self.nesting > MAX_DEPTH {
            return Err(too_deep(self.span()));
        }
        let start = self.span().start;
        let mut left = self.operand()?;
        let mut compared = false;
        while let Token::Symbol(symbol) = self.peek()
            && let Some((precedence, kind)) =
                infix(symbol).filter(|(precedence, _)| *precedence >= least_precedence)
        {
            let compares = matches!(kind, Kind::Binary(op) if op.compares());
            if compares && compared {
                return Err(SpannedError::new(self.span(), "comparisons do not chain")
                    .help("write `a < b && b < c`"));
            }
            compared = compares;
            self.at += 1;
            let mut operands = vec![left];
            if symbol == "?" {
                operands.push(self.expression(0)?);
                self.require(":")?;
            }
            let groups_leftwards = !["?", "^"].contains(&symbol);
            operands.push(self.expression(precedence + u8::from(groups_leftwards))?);
            left = self.node(start, kind, operands)?;
        }
        self.nesting -= 1;
        Ok(left)
    }

    fn operand(&mut self) -> Parsed<Expr> {
        let span = self.span();
        match self.peek() {
            Token::Number(value) => {
                self.at += 1;
                Ok(Expr::number(value, span))
            }
            Token::Symbol(symbol @ ("-" | "!")) => {
                self.at += 1;
                let operand = self.expression(UNARY_PRECEDENCE)?;
                self.node(
                    span.start,
                    if symbol == "-" {
                        Kind::Negate
                    } else {
                        Kind::Not
                    },
                    vec![operand],
                )
            }
            Token::Symbol("(") => self.parenthesised(),
            Token::Word("if") => Err(self.expected("a value")),
            _ => self.named(),
        }
    }

    fn parenthesised(&mut self) -> Parsed<Expr> {
        self.require("(")?;
        let inner = self.expression(0)?;
        self.require(")")?;
        Ok(inner)
    }

    fn named(&mut self) -> Parsed<Expr> {
        let name = self.name("a value")?;
        let start = name.span.start;
        if self.eat(Token::Symbol("(")) {
            let arguments = self.list(")", |parser| parser.expression(0))?;
            return self.node(start, Kind::Call(name), arguments);
        }
        if !self.eat(Token::Symbol("[")) {
            return self.node(start, Kind::Name(name), Vec::new());
        }
        let items = self.bracketed()?;
        // Only the `(` marks a reduction, which leaves `sum` and `mean` free as names of arrays.
        if self.peek() == Token::Symbol("(") {
            return self.reduction(&name, as_indices(items)?);
        }
        self.node(start, Kind::Element(name), as_subscripts(items)?)
    }

    fn reduction(&mut self, name: &Name, indices: Vec<Index>) -> Parsed<Expr> {
        const KNOWN: [&str; 11] = [
            "sum", "prod", "max", "min", "mean", "argmax", "argmin", "sort", "topk", "argsort",
            "argtopk",
        ];
        let (span, text) = (name.span.clone(), name.text.as_str());
        let kind = match (text, indices.as_slice()) {
            ("sum", _) => Kind::Reduce(Reduction::Sum, indices),
            ("prod", _) => Kind::Reduce(Reduction::Product, indices),
            ("max", _) => Kind::Reduce(Reduction::Max, indices),
            ("min", _) => Kind::Reduce(Reduction::Min, indices),
            ("mean", _) => Kind::Mean(indices),
            _ if !KNOWN.contains(&text) => {
                return Err(SpannedError::unknown(span, "reduction", text, KNOWN));
            }
            ("argmax", [index]) => Kind::Position(Reduction::Max, index.clone().into()),
            ("argmin", [index]) => Kind::Position(Reduction::Min, index.clone().into()),
            (_, [index]) => {
                let order = Order {
                    descending: text.ends_with("topk"),
                    positions: text.starts_with("arg"),
                };
                Kind::Sort(order, index.clone().into())
            }
            _ => {
                return Err(SpannedError::new(
                    span,
                    format!("`{text}` runs over one index"),
                ));
            }
        };
        let mut operands = vec![self.parenthesised()?];
        if matches!(kind, Kind::Sort(..)) {
            self.require("[").map_err(|mistake| {
                mistake.help(format!("say which place: `{text}[j](x[j])[i]`"))
            })?;
            operands.push(self.expression(0)?);
            self.require("]")?;
        }
        self.node(span.start, kind, operands)
    }

    fn bracketed(&mut self) -> Parsed<Bracketed> {
        self.list("]", |parser| {
            let item = parser.expression(0)?;
            if !parser.eat(Token::Word("in")) {
                return Ok((item, None));
            }
            let start = parser.expression(0)?;
            parser.require("..")?;
            Ok((item, Some([start, parser.expression(0)?])))
        })
    }

    fn list<T>(
        &mut self,
        closer: &'static str,
        item: impl Fn(&mut Self) -> Parsed<T>,
    ) -> Parsed<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat(Token::Symbol(",")) {
            items.push(item(self)?);
        }
        self.require(closer)?;
        Ok(items)
    }
}
