// The JSON of the admin address.

export type State = "conflict" | "rolled-back" | "alarm" | "silent" | "ok" | "retired";

export interface Alert {
  kind: State;
  since: string;
  times: number;
  message: string;
}

export interface Host {
  id: string;
  name: string;
  origin: string;
  state: State;
  enrolled: string;
  seen: string;
  size: number;
  seal: { period: number; time: string; due: string } | null;
  alerts: Alert[];
}

/** A second since 1970, and the size that was cosigned then. */
export type Point = [number, number];

export interface HostWithHistory extends Host {
  history: Point[] | null;
}

export interface Fleet {
  witness: string;
  name: string;
  healthy: boolean;
  now: string;
  counts: Record<State, number>;
  matching: number;
  offset: number;
  page_size: number;
  hosts: Host[];
}
