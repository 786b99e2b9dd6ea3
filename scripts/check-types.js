// `tsc --checkJs` for the files that tsconfig.json includes.
// tsc itself would also report on each exempt file that one of them imports.

import ts from "typescript";

const folder = ts.sys.getCurrentDirectory();
const { config, error } = ts.readConfigFile("tsconfig.json", ts.sys.readFile);
const { fileNames, options, errors } = ts.parseJsonConfigFileContent(config, ts.sys, folder);
const program = ts.createProgram(fileNames, options);

const problems = [
  ...(error ? [error] : errors),
  ...fileNames.flatMap((name) => ts.getPreEmitDiagnostics(program, program.getSourceFile(name))),
];
ts.sys.write(ts.formatDiagnostics(problems, ts.createCompilerHost(options)));
ts.sys.exit(problems.length ? 1 : 0);
