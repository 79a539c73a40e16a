// The parts of Node that these scripts use. Not every build of Node comes with @types/node.

declare const __dirname: string;
declare const console: { error(text: string): void };
declare const Buffer: { from(text: string, encoding: 'latin1'): { toString(): string } };
declare const process: {
  env: Record<string, string | undefined>;
  execPath: string;
  version: string;
  versions: { modules: string };
  stdout: { write(text: string): boolean };
  exit(status: number): never;
  on(event: 'worker', listener: (worker: { threadId: number }) => void): void;
};

declare module 'child_process' {
  function execFileSync(file: string, words: string[], options: object): { toString(encoding: 'latin1'): string };
}

declare module 'fs' {
  function appendFileSync(file: string, text: string): void;
  function existsSync(file: string): boolean;
  function mkdirSync(folder: string, options: { recursive: true }): void;
  function readFileSync(file: string, encoding: 'utf8'): string;
}

declare module 'path' {
  function join(...parts: string[]): string;
  function resolve(path: string): string;
}

declare module 'util' {
  function inspect(value: unknown): string;
  const types: Record<'isAsyncFunction' | 'isGeneratorFunction' | 'isGeneratorObject', (value: unknown) => boolean>;
}

declare module 'worker_threads' {
  const threadId: number;
}
