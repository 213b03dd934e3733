//! Calls, which are all inlined.

use std::rc::Rc;

use super::expr::references;
use super::value::{Closure, Place, Value};
use super::{Flow, Frame, Lowering};
use crate::syntax::{Expr, Function, Pattern};

/// The most calls inside one another.
const MOST_DEPTH: usize = 256;

impl Lowering {
    pub(super) fn call(&mut self, expr: &'static Expr) -> Flow<Value> {
        match expr {
            Expr::Call(fact, args, line) => {
                let (function, args) = (self.callee(*fact).expect("a callee"), self.values(args)?);
                self.frame.line = *line;
                self.inline(function, args)
            }
            Expr::Method(fact, receiver, args, line) => {
                let function = self.callee(*fact).expect("a callee");
                let mut all = vec![self.receiver(&function, receiver)?];
                all.extend(self.values(args)?);
                self.frame.line = *line;
                self.inline(function, all)
            }
            Expr::Invoke(closure, args, line) => {
                let (closure, args) = (self.value(closure)?, self.values(args)?);
                self.frame.line = *line;
                self.invoke(&closure, args)
            }
            Expr::Closure(params, body, moved) => {
                let mut frame = self.frame.clone();
                for id in moved.iter().map(|id| usize::from(*id)) {
                    if let Some(place @ Place::Stored(..)) =
                        frame.locals[id].as_ref().map(Place::settled)
                    {
                        let (name, value) =
                            (frame.function.definition.locals[id], self.read(&place)?);
                        frame.locals[id] = Some(self.variable(name, value)?);
                    }
                }
                Ok(Value::Closure(Rc::new(Closure {
                    params,
                    body,
                    frame,
                })))
            }
            _ => unreachable!("only calls come here"),
        }
    }

    /// A method's `self`, with as many references as the method takes.
    fn receiver(&mut self, function: &Function, receiver: &'static Expr) -> Flow<Value> {
        let (fact, mutates) = function
            .definition
            .receiver
            .expect("a method has a receiver");
        let place = self.place(receiver)?;
        let mut place = self.innermost(place);
        if mutates {
            place = self.mutable(place)?;
        }
        for _ in 0..references(function, fact) {
            place = Place::Fixed(place.borrowed());
        }
        self.read(&place)
    }

    pub(super) fn inline(&mut self, function: Rc<Function>, args: Vec<Value>) -> Flow<Value> {
        let definition = function.definition;
        let frame = Frame::new(function, Some(self.location()), self.exits.len());
        self.enter(frame, definition.params, &definition.body, args)
    }

    pub(super) fn invoke(&mut self, closure: &Value, args: Vec<Value>) -> Flow<Value> {
        let Value::Closure(closure) = self.plain(closure.clone())? else {
            return self.refuse("a device can call only functions and closures");
        };
        let mut frame = closure.frame.clone();
        frame.first_exit = self.exits.len();
        self.enter(frame, closure.params, closure.body, args)
    }

    fn enter(
        &mut self,
        frame: Frame,
        params: &'static [Pattern],
        body: &'static Expr,
        args: Vec<Value>,
    ) -> Flow<Value> {
        if self.depth == MOST_DEPTH {
            return self.refuse(format!(
                "calls nest over {MOST_DEPTH} deep; device code cannot recurse, so write a loop"
            ));
        }
        // A call counts too, so that calls which fold away cannot go on for ever.
        (self.depth, self.size) = (self.depth + 1, self.size + 1);
        let caller = std::mem::replace(&mut self.frame, frame);
        let mut pairs = params.iter().zip(args);
        let bound =
            pairs.try_for_each(|(param, arg)| self.destructure(param, Place::Fixed(arg)).map(drop));
        let result = bound.and_then(|()| self.value(body));
        (self.frame, self.depth) = (caller, self.depth - 1);
        result
    }
}
