//! A copy that is put off cannot be told from one that is made at once.

use std::cell::RefCell;
use std::rc::Rc;

use fastrand::Rng;
use kcl_value::{Edit, Entries, Entry, Key, Value};

/// A value as the language describes it. A dict's keys are its positions.
#[derive(Clone)]
enum Model {
    Int(i64),
    Collection { is_dict: bool, parts: Rc<RefCell<Vec<Model>>> },
}

impl Model {
    fn parts(&self) -> Vec<Model> {
        if let Model::Collection { parts, .. } = self { parts.borrow().clone() } else { Vec::new() }
    }

    fn copy(&self, part: impl Fn(&Model) -> Model) -> Model {
        let Model::Collection { is_dict, .. } = *self else { return self.clone() };
        Model::Collection { is_dict, parts: Rc::new(RefCell::new(self.parts().iter().map(part).collect())) }
    }

    fn deep_copy(&self) -> Model {
        self.copy(Model::deep_copy)
    }

    fn size(&self) -> usize {
        1 + self.parts().iter().map(Model::size).sum::<usize>()
    }

    fn holds(&self, wanted: &Rc<RefCell<Vec<Model>>>) -> bool {
        matches!(self, Model::Collection { parts, .. } if Rc::ptr_eq(parts, wanted))
            || self.parts().iter().any(|part| part.holds(wanted))
    }

    fn to_value(&self) -> Value {
        match *self {
            Model::Int(int) => int.into(),
            Model::Collection { is_dict, .. } => {
                collection(is_dict, self.parts().iter().map(Model::to_value))
            }
        }
    }
}

fn key(position: usize) -> Key {
    position.to_string().as_str().into()
}

fn collection(is_dict: bool, parts: impl Iterator<Item = Value>) -> Value {
    if is_dict {
        (0..).map(key).zip(parts).collect::<Entries>().into()
    } else {
        parts.collect::<Vec<_>>().into()
    }
}

struct Program {
    random: Rng,
    variables: Vec<(Value, Model)>,
}

impl Program {
    /// Half of the time the variable lets go of its value, as a target does of its old one.
    fn variable(&mut self) -> Option<(Value, Model)> {
        let position = self.random.usize(..=self.variables.len());
        let variable = self.variables.get(position).filter(|(_, model)| model.size() < 300)?.clone();
        Some(if self.random.bool() { variable } else { self.variables.remove(position) })
    }

    fn operand(&mut self) -> (Value, Model) {
        self.variable().unwrap_or_else(|| self.literal(2))
    }

    fn literal(&mut self, depth: u32) -> (Value, Model) {
        let part = |this: &mut Program| match this.random.u8(..12) {
            0 => this.variable().unwrap_or_else(|| this.int(0)),
            1 | 2 if depth > 0 => this.literal(depth - 1),
            _ => this.int(0),
        };
        let (values, models): (Vec<_>, _) = (0..self.random.u8(..14)).map(|_| part(self)).unzip();
        let is_dict = self.random.bool();
        (
            collection(is_dict, values.into_iter()),
            Model::Collection { is_dict, parts: Rc::new(RefCell::new(models)) },
        )
    }

    fn int(&mut self, lowest: i64) -> (Value, Model) {
        let int = self.random.i64(lowest..100);
        (int.into(), Model::Int(int))
    }

    fn step(&mut self) {
        let (value, model) = self.operand();
        let result = match (self.random.u8(..10), value) {
            (0..3, value) => (value.detached().unwrap(), model.deep_copy()),
            (3, Value::List(list)) => (Value::List(list.unshared()), model.copy(Model::clone)),
            (3, Value::Dict(dict)) => (Value::Dict(dict.unshared()), model.copy(Model::clone)),
            (4, value) => (test_fit(value, &model), model.copy(Model::clone)),
            (5 | 6, value) => {
                self.read_part(&value, &model);
                (value, model)
            }
            (_, value) => {
                self.write_part(&value, &model);
                (value, model)
            }
        };
        self.variables.push(result);
        if self.variables.len() > 6 {
            let (value, model) = self.variables.remove(self.random.usize(..6));
            if self.random.bool() {
                assert_same(&value, &model);
            }
        }
    }

    fn read_part(&mut self, value: &Value, model: &Model) {
        let parts = model.parts().into_iter().enumerate();
        let collections: Vec<_> =
            parts.filter(|(_, part)| matches!(part, Model::Collection { .. })).collect();
        let Some((position, expected)) = self.random.choice(collections) else { return };
        let part = match value {
            Value::List(list) => list.get(position),
            Value::Dict(dict) if self.random.bool() => dict.get(&key(position)),
            Value::Dict(dict) => dict.position(&key(position)).map(|at| dict.entry_at(at).value.clone()),
            _ => None,
        };
        self.variables.push((part.unwrap(), expected));
    }

    fn write_part(&mut self, value: &Value, model: &Model) {
        let Model::Collection { parts, .. } = model else { return };
        let (part, expected) = if self.random.bool() { self.operand() } else { self.int(-100) };
        if expected.holds(parts) {
            return;
        }
        let length = parts.borrow().len();
        let position = self.random.usize(..=2 * length).min(length);
        match value {
            Value::List(list) if position == list.len() => list.append(vec![part]),
            Value::List(list) => list.borrow_mut()[position] = part,
            Value::Dict(dict) => match dict.position(&key(position)) {
                Some(position) => dict.entry_at(position).value = part,
                None => dict.push(Entry { key: key(position), value: part, edit: Edit::MERGE }),
            },
            _ => unreachable!(),
        }
        parts.borrow_mut().splice(position..length.min(position + 1), [expected]);
    }
}

fn test_fit(value: Value, model: &Model) -> Value {
    static NOT_NEGATIVE: u8 = 0;
    let fits = |part: &mut Value| Ok(!matches!(part, Value::Int(..0)));
    let (value, all_fit) = value.with_fitted_parts(&NOT_NEGATIVE, fits).unwrap();
    assert_eq!(all_fit, !model.parts().iter().any(|part| matches!(part, Model::Int(..0))));
    value
}

fn assert_same(value: &Value, model: &Model) {
    assert_eq!(value.to_text().unwrap(), model.to_value().to_text().unwrap());
}

#[test]
fn values_change_as_they_would_if_every_copy_were_made_at_once() {
    for seed in 0..400 {
        println!("seed {seed}");
        let mut program = Program { random: Rng::with_seed(seed), variables: Vec::new() };
        (0..120).for_each(|_| program.step());
        program.variables.iter().for_each(|(value, model)| assert_same(value, model));
    }
}
