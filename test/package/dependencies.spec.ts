import { readdirSync, readFileSync } from 'node:fs';
import { isBuiltin } from 'node:module';
import { join } from 'node:path';
import ts from 'typescript';
import { ROOT } from '../support/eddy.js';

const read = (file: string) => readFileSync(join(ROOT, file), 'utf8');
const manifestOf = (name: string) => JSON.parse(read(`node_modules/${name}/package.json`));
const manifest = JSON.parse(read('package.json'));
const [dependencies, devDependencies] = [Object.keys(manifest.dependencies), Object.keys(manifest.devDependencies)];

// The peers' benchmark installs what it needs by itself.
const below = (folder: string) =>
  readdirSync(join(ROOT, folder), { recursive: true, encoding: 'utf8' }).map((file) => `${folder}/${file}`);
const files = [...readdirSync(ROOT), ...['apps', 'bench', 'examples', 'libs', 'test'].flatMap(below)].filter(
  (file) => /\.[cm]?[jt]sx?$/.test(file) && !/^bench\/peers\/|node_modules/.test(file),
);

/** What a node imports or requires, if anything. */
function specifierOf(node: ts.Node, withTypes: boolean) {
  if (ts.isImportDeclaration(node))
    return withTypes || !node.importClause?.isTypeOnly ? node.moduleSpecifier : undefined;
  if (ts.isExportDeclaration(node)) return node.moduleSpecifier;
  return ts.isCallExpression(node) && /^(require|import)$/.test(node.expression.getText())
    ? node.arguments[0]
    : undefined;
}

function packagesIn(paths: string[], withTypes: boolean) {
  const names = new Set<string>();
  const visit = (node: ts.Node) => {
    const specifier = specifierOf(node, withTypes);
    const text = specifier && ts.isStringLiteral(specifier) ? specifier.text : '';
    const name = /^(@[\w-]+\/)?\w[\w.-]*/.exec(text)?.[0];
    if (name && name !== manifest.name && !isBuiltin(text)) names.add(name);
    node.forEachChild(visit);
  };
  for (const path of paths) visit(ts.createSourceFile(path, read(path), ts.ScriptTarget.Latest, true));
  return [...names];
}

const loaded = packagesIn(
  files.filter((file) => /^(apps\/(cli|server)|libs\/[^/]+)\/src\//.test(file)),
  false,
);
const imported = packagesIn(files, true);
const without = (names: string[], ...others: string[][]) => names.filter((name) => !others.flat().includes(name));

it('declares what the product loads, and what anything imports', () => {
  expect([without(loaded, dependencies), without(imported, dependencies, devDependencies)]).toEqual([[], []]);
});

it('has no dependency that the product does not load', () => {
  const peers = loaded.flatMap((name) => {
    const { peerDependencies = {}, peerDependenciesMeta = {} } = manifestOf(name);
    return Object.keys(peerDependencies).filter((peer) => !peerDependenciesMeta[peer]?.optional);
  });
  expect(without(dependencies, loaded, peers)).toEqual([]);
});

it('has no devDependency that nothing uses', () => {
  const commands = Object.values(manifest.scripts).join(' ').split(' ');
  const run = devDependencies.filter((name) =>
    [name, ...Object.keys(manifestOf(name).bin ?? {})].some((bin) => commands.includes(bin)),
  );
  const configured = devDependencies.filter((name) => read('test/jest.shared.js').includes(`'${name}'`));
  const used = [...imported, ...run, ...configured, 'node'];
  const peers = configured.flatMap((name) => Object.keys(manifestOf(name).peerDependencies ?? {}));
  expect(
    without(
      devDependencies,
      used,
      peers,
      used.map((name) => `@types/${name}`),
    ),
  ).toEqual([]);
});

it('has ruled on every install script, and allows only that of SQLite', () => {
  const locked = Object.entries<any>(JSON.parse(read('package-lock.json')).packages);
  const scripted = locked
    .filter(([path, { hasInstallScript }]) => path && hasInstallScript)
    .map(([path]) => path.split('node_modules/').at(-1)!);
  expect(manifest.allowScripts).toEqual(Object.fromEntries(scripted.map((name) => [name, name === 'better-sqlite3'])));
});
