//! A copy that is put off cannot be told from one that is made at once.

use std::cell::RefCell;
use std::rc::Rc;

use fastrand::Rng;
use kcl_value::{Edit, Entries, Entry, Key, List, Value};

/// A value as the language describes it.
#[derive(Clone)]
enum Model {
    Int(i64),
    Collection { is_dict: bool, parts: Rc<RefCell<Vec<Part>>> },
}

/// In a list only the value counts.
#[derive(Clone)]
struct Part {
    key: Key,
    value: Model,
    edit: Edit,
}

impl Model {
    fn new(is_dict: bool, parts: Vec<Part>) -> Model {
        Model::Collection { is_dict, parts: Rc::new(RefCell::new(parts)) }
    }

    fn parts(&self) -> Vec<Part> {
        if let Model::Collection { parts, .. } = self { parts.borrow().clone() } else { Vec::new() }
    }

    fn copy(&self, value: impl Fn(&Model) -> Model) -> Model {
        let Model::Collection { is_dict, .. } = *self else { return self.clone() };
        let edit = |edit| if edit == Edit::UNWRITTEN { Edit::COPIED } else { edit };
        let copy = |part: Part| Part { value: value(&part.value), edit: edit(part.edit), ..part };
        Model::new(is_dict, self.parts().into_iter().map(copy).collect())
    }

    fn deep_copy(&self) -> Model {
        self.copy(Model::deep_copy)
    }

    fn size(&self) -> usize {
        1 + self.parts().iter().map(|part| part.value.size()).sum::<usize>()
    }

    fn holds(&self, wanted: &Rc<RefCell<Vec<Part>>>) -> bool {
        matches!(self, Model::Collection { parts, .. } if Rc::ptr_eq(parts, wanted))
            || self.parts().iter().any(|part| part.value.holds(wanted))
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
        let variable = self.variables.get(position).filter(|(_, model)| model.size() < 400)?.clone();
        Some(if self.random.bool() { variable } else { self.variables.remove(position) })
    }

    fn operand(&mut self) -> (Value, Model) {
        self.variable().unwrap_or_else(|| {
            let (is_dict, length) = (self.random.bool(), if self.random.bool() { 0..14 } else { 60..75 });
            self.literal(is_dict, length, 2)
        })
    }

    fn literal(&mut self, is_dict: bool, length: std::ops::Range<u8>, depth: u32) -> (Value, Model) {
        let length = self.random.u8(length);
        let part = |this: &mut Program| {
            let (value, model) = match this.random.u8(..12.max(length)) {
                0 => this.variable().unwrap_or_else(|| this.int(0)),
                draw @ 1..=2 if depth > 0 => this.literal(draw == 1, 0..14, depth - 1),
                _ => this.int(0),
            };
            let key = this.key();
            ((key.clone(), value), Part { key, value: model, edit: Edit::MERGE })
        };
        let (values, parts): (Vec<_>, _) = (0..length).map(|_| part(self)).unzip();
        let value = if is_dict {
            Entries::from_iter(values).into()
        } else {
            Vec::from_iter(values.into_iter().map(|(_, value)| value)).into()
        };
        (value, Model::new(is_dict, parts))
    }

    fn int(&mut self, lowest: i64) -> (Value, Model) {
        let int = self.random.i64(lowest..100);
        (int.into(), Model::Int(int))
    }

    fn key(&mut self) -> Key {
        self.random.u64(..).to_string().as_str().into()
    }

    fn step(&mut self) {
        let (value, model) = self.operand();
        let result = match (self.random.u8(..13), value) {
            (0..3, value) => (value.detached().unwrap(), model.deep_copy()),
            (3, Value::List(list)) => (Value::List(list.unshared()), model.copy(Model::clone)),
            (3, Value::Dict(dict)) => (Value::Dict(dict.unshared()), model.copy(Model::clone)),
            (4..8, value) => {
                self.read_part(&value, &model);
                (value, model)
            }
            (8..10, value) => self.add(value, model),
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

    fn add(&mut self, value: Value, model: Model) -> (Value, Model) {
        match (value, self.operand()) {
            (Value::List(list), (Value::List(more), expected)) => (
                Value::List(list.joined(&more)),
                Model::new(false, [model.parts(), expected.parts()].concat()),
            ),
            (value, _) => (value, model),
        }
    }

    fn read_part(&mut self, value: &Value, model: &Model) {
        let (parts, wants_int) = (model.parts().into_iter().enumerate(), self.random.u8(..4) == 0);
        let wanted = parts.filter(|(_, part)| matches!(part.value, Model::Int(_)) == wants_int);
        let Some((position, expected)) = self.random.choice(Vec::from_iter(wanted)) else { return };
        let part = match (value, self.random.u8(..3)) {
            (Value::List(list), _) => list.get(position),
            (Value::Dict(dict), 0) => dict.get(&expected.key),
            (Value::Dict(dict), 1) => dict.get_str(&expected.key),
            (Value::Dict(dict), _) => dict.position(&expected.key).map(|at| dict.entry_at(at).value.clone()),
            _ => None,
        };
        if wants_int {
            return assert_same(&part.unwrap(), &expected.value);
        }
        self.variables.push((part.unwrap(), expected.value));
    }

    fn write_part(&mut self, value: &Value, model: &Model) {
        let Model::Collection { parts, .. } = model else { return };
        let (part, expected) = if self.random.bool() { self.operand() } else { self.int(-100) };
        if expected.holds(parts) {
            return;
        }
        let mut parts = parts.borrow_mut();
        let position = self.random.usize(..=2 * parts.len()).min(parts.len());
        if position == parts.len() {
            let edit = if self.random.bool() { Edit::UNWRITTEN } else { Edit::MERGE };
            parts.push(Part { key: self.key(), value: Model::Int(0), edit });
        }
        parts[position].value = expected;
        let Part { key, edit, .. } = parts[position].clone();
        match value {
            Value::List(list) if position == list.len() => list.extend(&List::new(vec![part])),
            Value::List(list) => list.set(position, part),
            Value::Dict(dict) if position == dict.len() && edit != Edit::UNWRITTEN => {
                dict.push(Entry { key, value: part, edit })
            }
            Value::Dict(dict) => dict.set(key, part),
            _ => unreachable!(),
        }
    }
}

fn assert_same(value: &Value, model: &Model) {
    let parts = model.parts();
    match (value, model) {
        (Value::Int(int), Model::Int(expected)) => assert_eq!(int, expected),
        (Value::List(list), Model::Collection { is_dict: false, .. }) => {
            assert_eq!(list.len(), parts.len());
            list.iter().zip(parts).for_each(|(item, part)| assert_same(&item, &part.value));
        }
        (Value::Dict(dict), Model::Collection { is_dict: true, .. }) => {
            assert!(parts.iter().map(|part| dict.position(&part.key)).eq((0..dict.len()).map(Some)));
            for (entry, part) in dict.iter().zip(parts) {
                assert_eq!((entry.key, entry.edit), (part.key, part.edit));
                assert_same(&entry.value, &part.value);
            }
        }
        _ => panic!("{value:?} is of another kind"),
    }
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
