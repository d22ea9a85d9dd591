"""One decision or a few: lotteries, decision trees and influence diagrams."""
