//! Which values an op may use.

use rustc_hash::FxHashMap;

use super::schema::Family;
use super::{BlockId, Module, OpId, Owner, ValueId};

const UNREACHED: usize = usize::MAX;

impl Module {
    pub fn dominates(&self, value: ValueId, user: OpId) -> bool {
        let Some(home) = self.block_of(value) else { return false };
        let mut user = self.op(user);
        while let Some(block) = user.block() {
            if block == home {
                return match self[value].owner {
                    Owner::Op(definition) => self[definition].order < user.order,
                    Owner::Block(_) => true,
                };
            }
            let (a, b) = (&self[home], &self[block]);
            if a.parent.is_some() && (a.parent, a.region) == (b.parent, b.region) {
                let ((enter, leave), (inner_enter, inner_leave)) = (a.dominance, b.dominance);
                // A block that nothing reaches may use what comes before it, which rules out cycles.
                return match inner_enter {
                    UNREACHED => enter != UNREACHED || leave < inner_leave,
                    _ => enter < inner_enter && inner_leave < leave,
                };
            }
            match user.parent() {
                Some(parent) if !parent.family().is_some_and(Family::is_isolated) => user = parent,
                _ => break,
            }
        }
        false
    }

    /// Numbers the dominator tree of a region, by the method of Cooper, Harvey and Kennedy.
    pub fn number_blocks(&mut self, blocks: &[BlockId]) {
        let positions: FxHashMap<_, _> = blocks.iter().copied().zip(0..).collect();
        let successors: Vec<Vec<usize>> = (blocks.iter())
            .map(|&block| {
                let targets = self.last_of(block).map(|op| op.successors.clone());
                targets.iter().flatten().filter_map(|to| positions.get(to).copied()).collect()
            })
            .collect();
        let times = depth_first(&successors);
        let mut order: Vec<usize> =
            (1..blocks.len()).filter(|&b| times[b].0 != UNREACHED).collect();
        order.sort_by_key(|&block| std::cmp::Reverse(times[block].1));
        let mut predecessors = vec![vec![]; blocks.len()];
        for (from, targets) in successors.iter().enumerate() {
            for &to in targets {
                predecessors[to].push(from);
            }
        }
        let mut parent = vec![UNREACHED; blocks.len()];
        parent[0] = 0;
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for &block in &order {
                let known = predecessors[block].iter().copied().filter(|&p| parent[p] != UNREACHED);
                let common = known.reduce(|mut a, mut b| {
                    while a != b {
                        if times[a].1 < times[b].1 { a = parent[a] } else { b = parent[b] }
                    }
                    a
                });
                let common = common.unwrap_or(0);
                changed |= std::mem::replace(&mut parent[block], common) != common;
            }
        }
        let mut children = vec![vec![]; blocks.len()];
        for &block in &order {
            children[parent[block]].push(block);
        }
        for (&block, interval) in blocks.iter().zip(depth_first(&children)) {
            self[block].dominance = interval;
        }
    }
}

/// When a walk from node 0 enters and leaves each node. One it misses has `(UNREACHED, node)`.
fn depth_first(edges: &[Vec<usize>]) -> Vec<(usize, usize)> {
    let mut times: Vec<_> = (0..edges.len()).map(|node| (UNREACHED, node)).collect();
    let mut stack = vec![(0, edges[0].iter())];
    times[0].0 = 0;
    for clock in 1.. {
        let Some((node, rest)) = stack.last_mut() else { break };
        if let Some(&next) = rest.find(|&&next| times[next].0 == UNREACHED) {
            times[next].0 = clock;
            stack.push((next, edges[next].iter()));
        } else {
            times[*node].1 = clock;
            stack.pop();
        }
    }
    times
}
