// What the addon exports. The loader's has only the first two.

export interface Settings {
  events: string[];
  samples: number;
  warmup: number;
  scope: number;
  domain: number;
  operations: number;
  subtractOverhead: boolean;
  strict: boolean;
}

export type Series = { readonly opaque: unique symbol };

export interface Addon {
  attach(): void;
  noteThread(threadId: number): void;
  sample(settings: Settings, work: () => void, setup: () => void): string;
  open(settings: Settings): Series;
  start(series: Series): void;
  stop(series: Series, keep: boolean): void;
  result(series: Series, asSummary: boolean): string;
  close(series: Series): void;
  table(json: string, ascii: boolean): string;
}
