//! Which ranks share a node.

use std::hash::Hash;

/// The ranks of each node, in rank order. Nodes are in the order of their first ranks.
pub(crate) struct Topology {
    nodes: Vec<Vec<usize>>,
    /// The first rank of each node, which speaks for it on the network.
    pub leaders: Vec<usize>,
    /// Every rank, in order.
    pub everyone: Vec<usize>,
    /// Every rank, node by node.
    pub by_node: Vec<usize>,
    /// For each rank, its node and its place there.
    places: Vec<(usize, usize)>,
}

impl Topology {
    /// Puts ranks with equal keys on one node.
    pub fn new<K: Hash + Eq>(keys: impl IntoIterator<Item = K>) -> Self {
        let mut numbers = rustc_hash::FxHashMap::default();
        let mut nodes = Vec::<Vec<usize>>::new();
        let mut places = Vec::new();
        for (rank, key) in keys.into_iter().enumerate() {
            let node = *numbers.entry(key).or_insert(nodes.len());
            if node == nodes.len() {
                nodes.push(Vec::new());
            }
            places.push((node, nodes[node].len()));
            nodes[node].push(rank);
        }
        Self {
            leaders: nodes.iter().map(|ranks| ranks[0]).collect(),
            everyone: (0..places.len()).collect(),
            by_node: nodes.concat(),
            nodes,
            places,
        }
    }

    pub fn nodes(&self) -> &[Vec<usize>] {
        &self.nodes
    }

    pub fn node_of(&self, rank: usize) -> usize {
        self.places[rank].0
    }

    /// The place of `rank` among the ranks of its node.
    pub fn place_of(&self, rank: usize) -> usize {
        self.places[rank].1
    }

    /// The ranks of the node of `rank`, itself included.
    pub fn neighbours(&self, rank: usize) -> &[usize] {
        &self.nodes[self.node_of(rank)]
    }

    /// Whether going node by node visits the ranks in order.
    pub fn keeps_rank_order(&self) -> bool {
        self.by_node == self.everyone
    }
}

/// Names `ranks`, which are in order, as in "ranks 0-3, 7".
pub(crate) fn name_ranks(ranks: &[usize]) -> String {
    let runs: Vec<String> = ranks
        .chunk_by(|a, b| a + 1 == *b)
        .map(|run| match run {
            [first, .., last] => format!("{first}-{last}"),
            _ => run[0].to_string(),
        })
        .collect();
    format!(
        "{} {}",
        if ranks.len() == 1 { "rank" } else { "ranks" },
        runs.join(", ")
    )
}
