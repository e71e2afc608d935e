//! The workflows, the action and the DAG, with their steps run here.
