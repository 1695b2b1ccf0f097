//! Runs a graph that holds the wanted kernel in parts, since its earlier nodes make that kernel's inputs.
//!
//! The nodes are put in an order that respects every edge, and cut before each launch of the kernel.
//! A part is a clone of the graph without the other nodes.

use std::collections::BTreeMap;
use std::ops::Range;
use std::ptr::null_mut;
use std::sync::{Arc, Mutex};

use super::Launch;
use crate::driver::{self, KERNEL_NODE};
use crate::process::Process;
use crate::system::locked;

const UNCLONABLE: &str = "it is in a graph that allocates memory or has conditions, which cannot \
    be run in parts";
const CHANGED: &str = "it is in a graph whose nodes were changed after it was instantiated";

/// `CUDA_KERNEL_NODE_PARAMS`.
pub type NodeParameters = [usize; 9];

/// A clone, since the program may destroy its own once that is instantiated.
pub struct Graph {
    handle: usize,
    order: Vec<usize>,
    /// The wanted kernel's places in that order.
    cuts: Vec<usize>,
}

type Kept = Result<Arc<Graph>, &'static str>;

/// By the handle of the instance.
static GRAPHS: Mutex<BTreeMap<usize, Kept>> = Mutex::new(BTreeMap::new());

impl Drop for Graph {
    fn drop(&mut self) {
        driver::destroy_graph(self.handle);
    }
}

/// The function of a kernel's node, or else its library's kernel.
pub fn kernel_of(parameters: &NodeParameters) -> usize {
    if parameters[0] == 0 { parameters[7] } else { parameters[0] }
}

fn parameters_of(node: usize) -> Option<NodeParameters> {
    let (mut kind, mut parameters) = (-1, NodeParameters::default());
    driver::node_type(node, &mut kind);
    (kind == KERNEL_NODE && driver::kernel_node(node, &mut parameters) == 0).then_some(parameters)
}

fn nodes_of(graph: usize) -> Vec<usize> {
    let mut count = 0;
    driver::graph_nodes(graph, null_mut(), &mut count);
    let mut nodes = vec![0; count];
    if count > 0 && driver::graph_nodes(graph, nodes.as_mut_ptr(), &mut count) != 0 {
        nodes.clear();
    }
    nodes
}

fn edges_of(graph: usize) -> Option<Vec<(usize, usize)>> {
    let mut count = 0;
    (driver::graph_edges(graph, null_mut(), null_mut(), null_mut(), &mut count) == 0)
        .then_some(())?;
    let (mut from, mut to, mut kinds) = (vec![0; count], vec![0; count], vec![0; count]);
    let (starts, ends) = (from.as_mut_ptr(), to.as_mut_ptr());
    (count == 0 || driver::graph_edges(graph, starts, ends, kinds.as_mut_ptr(), &mut count) == 0)
        .then(|| from.into_iter().zip(to).collect())
}

/// Each node comes after all that it waits for.
fn in_order(nodes: &[usize], mut edges: Vec<(usize, usize)>) -> Vec<usize> {
    let mut waiting = BTreeMap::<usize, usize>::new();
    edges.iter().for_each(|(_, to)| *waiting.entry(*to).or_default() += 1);
    edges.sort_unstable();
    let mut order =
        Vec::from_iter(nodes.iter().copied().filter(|node| !waiting.contains_key(node)));
    for done in 0..nodes.len() {
        let Some(&node) = order.get(done) else { break };
        let first = edges.partition_point(|(from, _)| *from < node);
        for (_, to) in edges[first..].iter().take_while(|(from, _)| *from == node) {
            let left = waiting.entry(*to).and_modify(|left| *left -= 1).or_default();
            order.extend((*left == 0).then_some(*to));
        }
    }
    order
}

/// `instance` now does what `graph` does.
pub fn note_instance(instance: usize, graph: usize, is_wanted: impl Fn(usize) -> bool) {
    let is_cut = |node: usize| parameters_of(node).is_some_and(|own| is_wanted(kernel_of(&own)));
    let clone = || {
        let mut handle = 0;
        (driver::clone_graph(&mut handle, graph) == 0).then_some(())?;
        let mut clone = Graph { handle, order: Vec::new(), cuts: Vec::new() };
        clone.order = in_order(&nodes_of(handle), edges_of(handle)?);
        clone.cuts = (0..clone.order.len()).filter(|place| is_cut(clone.order[*place])).collect();
        Some(Arc::new(clone))
    };
    forget(instance);
    if nodes_of(graph).into_iter().any(is_cut) {
        let kept = clone().ok_or(UNCLONABLE);
        locked(&GRAPHS).insert(instance, kept);
    }
}

pub fn note_change(instance: usize) {
    // The clone is dropped after the lock is released, since dropping it calls the driver.
    let _clone =
        locked(&GRAPHS).get_mut(&instance).map(|kept| std::mem::replace(kept, Err(CHANGED)));
}

pub fn forget(instance: usize) {
    let _clone = locked(&GRAPHS).remove(&instance);
}

/// Nothing if the instance does not hold the wanted kernel.
pub fn of(instance: usize) -> Option<Kept> {
    locked(&GRAPHS).get(&instance).cloned()
}

impl Graph {
    /// Returns the status of the graph's launch.
    pub fn run_in_parts(
        &self,
        process: &Process,
        stream: usize,
        describe: impl Fn(usize, &NodeParameters) -> Launch,
    ) -> i32 {
        let mut start = 0;
        for &cut in &self.cuts {
            let status = self.run(start..cut, stream);
            if status != 0 {
                return status;
            }
            start = cut;
            if !super::all_went_well(process) {
                break;
            }
            if let Some(parameters) = parameters_of(self.order[cut]) {
                super::copy(process, describe(self.order[cut], &parameters));
            }
        }
        self.run(start..self.order.len(), stream)
    }

    fn run(&self, part: Range<usize>, stream: usize) -> i32 {
        if part.is_empty() {
            return 0;
        }
        let (mut graph, mut instance) = (0, 0);
        let check = |status| if status == 0 { Ok(()) } else { Err(status) };
        let mut launch = || {
            check(driver::clone_graph(&mut graph, self.handle))?;
            for node in self.order[..part.start].iter().chain(&self.order[part.end..]) {
                let mut own = 0;
                check(driver::node_in_clone(&mut own, *node, graph))?;
                check(driver::destroy_node(own))?;
            }
            check(driver::instantiate(&mut instance, graph, 0))?;
            check(driver::launch_graph(instance, stream))
        };
        let status = launch().err().unwrap_or(0);
        // The driver frees an instance once it has run.
        if instance != 0 {
            driver::destroy_instance(instance);
        }
        if graph != 0 {
            driver::destroy_graph(graph);
        }
        status
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_node_comes_after_every_branch_that_it_joins() {
        let edges = vec![(9, 1), (5, 7), (5, 9), (7, 3), (3, 1)];
        assert_eq!(super::in_order(&[1, 3, 5, 7, 9, 2], edges), [5, 2, 7, 9, 3, 1]);
    }
}
