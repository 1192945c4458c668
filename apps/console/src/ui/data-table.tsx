import './data-table.css';
import type { ReactNode } from 'react';

interface DataTableProps<Row> {
  label: string;
  rows: readonly Row[];
  keyOf: (row: Row, index: number) => string;
  /** Holds each column's cell under the column's heading. */
  columns: Record<string, (row: Row) => ReactNode>;
  actions?: (row: Row) => ReactNode;
}

/** On a phone, each row becomes a card with a line for each column. */
export function DataTable<Row>({ label, rows, keyOf, columns, actions }: DataTableProps<Row>): ReactNode {
  return (
    <table className="table data-table" aria-label={label}>
      <thead>
        <tr>
          {Object.keys(columns).map((heading) => (
            <th key={heading}>{heading}</th>
          ))}
          {actions && (
            <th>
              <span className="unseen">Actions</span>
            </th>
          )}
        </tr>
      </thead>
      <tbody>
        {rows.map((row, index) => (
          <tr key={keyOf(row, index)}>
            {Object.entries(columns).map(([heading, cell]) => (
              <td key={heading} data-heading={heading}>
                <div>{cell(row)}</div>
              </td>
            ))}
            {actions && (
              <td className="row-actions">
                <div className="row">{actions(row)}</div>
              </td>
            )}
          </tr>
        ))}
      </tbody>
    </table>
  );
}
