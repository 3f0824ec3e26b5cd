//! The order in which a warp's diverged threads run, so that they meet again.
//!
//! nvcc may put a branch's arm after the code that follows the branch. In reverse postorder, with
//! each loop kept together, whoever is furthest behind runs first.

use super::{Instruction, Operation};

pub fn rank(code: &mut [Instruction], entries: impl Iterator<Item = usize>) {
    let successors: Vec<Vec<usize>> = code
        .iter()
        .enumerate()
        .map(|(at, each)| successors(at, each))
        .collect();
    let order = reverse_postorder(&successors, entries);
    let (mut position, mut predecessors) = (vec![0; code.len()], vec![Vec::new(); code.len()]);
    for (place, &at) in order.iter().enumerate() {
        position[at] = place;
        successors[at]
            .iter()
            .for_each(|&next| predecessors[next].push(at));
    }
    // The positions of the heads of the loops around each instruction, outermost first, and then its own.
    let mut keys = vec![Vec::new(); code.len()];
    for (place, &head) in order.iter().enumerate() {
        let mut inside = vec![head];
        while let Some(at) = inside.pop() {
            if position[at] >= place && keys[at].last() != Some(&place) {
                keys[at].push(place);
                inside.extend(&predecessors[at]);
            }
        }
    }
    let mut sorted = order;
    sorted.sort_by_key(|&at| &keys[at]);
    sorted
        .into_iter()
        .zip(0..)
        .for_each(|(at, rank)| code[at].rank = rank);
}

fn successors(at: usize, instruction: &Instruction) -> Vec<usize> {
    match &instruction.operation {
        &Operation::Branch(target) if instruction.guard.is_some() => vec![target, at + 1],
        &Operation::Branch(target) => vec![target],
        Operation::Switch { targets, .. } => targets.clone(),
        Operation::Return | Operation::Exit => Vec::new(),
        _ => vec![at + 1],
    }
}

fn reverse_postorder(
    successors: &[Vec<usize>],
    entries: impl Iterator<Item = usize>,
) -> Vec<usize> {
    let (mut seen, mut order) = (vec![false; successors.len()], Vec::new());
    let mut path: Vec<_> = entries.map(|entry| (entry, 0)).collect();
    while let Some((at, tried)) = path.pop() {
        seen[at] = true;
        match successors[at].get(tried) {
            Some(&next) => path.extend(
                [(at, tried + 1)]
                    .into_iter()
                    .chain((!seen[next]).then_some((next, 0))),
            ),
            None => order.push(at),
        }
    }
    order.reverse();
    order
}
