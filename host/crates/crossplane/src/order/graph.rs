//! Which resources depend on which.

use std::collections::{BTreeMap, BTreeSet};

use crate::annotations::{self, DEPENDS_ON};
use crate::decode::closest;
use crate::proto::State;
use crate::value::Map;

/// The names that each annotated resource depends on.
pub(super) struct Graph(pub BTreeMap<String, BTreeSet<String>>);

impl Graph {
    /// Removes the annotation from the resources that have it.
    pub fn take_from(desired: &mut State) -> Result<Self, String> {
        let mut edges = BTreeMap::new();
        for (name, resource) in
            desired.resources.iter_mut().filter(|(_, it)| annotations::may_depend(it.body()))
        {
            let mut body = Map::parse(resource.body())
                .map_err(|fault| format!("cannot read desired resource {name:?}: {fault}"))?;
            let Some(list) = annotations::take(&mut body, DEPENDS_ON)? else { continue };
            let needs = list.split(',').map(str::trim).filter(|need| !need.is_empty());
            edges.insert(name.clone(), needs.map(str::to_owned).collect());
            resource.resource = Some(body.encode());
        }
        Ok(Self(edges))
    }

    /// Fails on a name that is not in `known`, or on a cycle.
    pub fn check(&self, known: &BTreeSet<&str>) -> Result<(), String> {
        if let Some((name, need)) = self.edges().find(|(_, need)| !known.contains(need)) {
            let advice =
                closest(need, known.iter().copied()).map(|meant| format!("; did you mean {meant:?}?"));
            let advice = advice.unwrap_or_default();
            return Err(format!("{DEPENDS_ON} of {name:?}: no desired resource is named {need:?}{advice}"));
        }
        match self.cycle() {
            Some(names) => Err(format!("{DEPENDS_ON} makes a cycle: {}", names.join(" -> "))),
            None => Ok(()),
        }
    }

    /// Each resource, with one that it depends on.
    pub fn edges(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().flat_map(|(name, needs)| needs.iter().map(move |need| (&**name, &**need)))
    }

    /// Searches depth first with its own stack, because the tenant decides the depth.
    fn cycle(&self) -> Option<Vec<&str>> {
        let (mut entered, mut finished) = (BTreeSet::new(), BTreeSet::new());
        for (start, needs) in &self.0 {
            entered.insert(start);
            let mut path = vec![(start, needs.iter())];
            while let Some((name, needs)) = path.last_mut() {
                match needs.next() {
                    None => {
                        finished.insert(*name);
                        path.pop();
                    }
                    Some(need) if finished.contains(need) => {}
                    Some(need) if entered.contains(need) => {
                        let names = path.iter().map(|(name, _)| *name).skip_while(|name| *name != need);
                        return Some(names.chain([need]).map(String::as_str).collect());
                    }
                    Some(need) => {
                        if let Some(needs) = self.0.get(need) {
                            entered.insert(need);
                            path.push((need, needs.iter()));
                        }
                    }
                }
            }
        }
        None
    }
}
